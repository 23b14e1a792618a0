// The JSON that ../chart_json.cpp writes, and the library that draws it.
type Plot = import("../../../../../third_party/uplot/uPlot");
type PlotOptions = ConstructorParameters<typeof uPlot>[0];

interface Curve { label: string; values: (number | null)[] }
interface Span { label: string; from: number; to: number; tone: string }
interface Lane { label: string; spans: Span[] }
interface Chart { title: string; unit: string; curves: Curve[] }
interface HeatMap extends Chart { below: string; note: string }
interface TimeChart extends Chart { limit: number | null; limitLabel: string }
interface TimeCharts {
  calendar: boolean;
  edges: number[];
  marks: Span[];
  lanes: Lane[];
  charts: TimeChart[];
  heatMaps: HeatMap[];
}
