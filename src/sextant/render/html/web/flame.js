"use strict";

// Draws each .flame element: the stacks of the span that its time charts show.
(() => {
  const KINDS = { own: "your code", library: "libraries, or no line known", runtime: "MPI and OpenMP", kernel: "kernel" };
  const FEW_SAMPLES = 200;

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Element} parent
   * @param {Tag} tag
   */
  function add(parent, tag, className = "", text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  /** @param {number} samples */
  function formatSamples(samples) {
    const whole = Math.round(samples);
    return whole === 0 ? "under 1 sample" : `${whole.toLocaleString("en")} sample${whole === 1 ? "" : "s"}`;
  }

  /** @param {number} seconds */
  function formatCpu(seconds) {
    const [amount, unit] = seconds < 7200 ? [seconds, "s"] : [seconds / 3600, "h"];
    return `${amount.toLocaleString("en", { maximumSignificantDigits: 3 })} ${unit} of CPU`;
  }

  /**
   * A narrow box would show only the namespace, which all have in common.
   * @param {string} name
   */
  const shortName = (name) => name.replace(/^(?:\w+::)+(?=\w+(?:<.*>)?::)/, "");

  /**
   * @param {Box} box
   * @param {number} line
   * @param {number} cpu
   */
  function chargeLine(box, line, cpu) {
    if (line > 0) box.lines.set(line, (box.lines.get(line) ?? 0) + cpu);
  }

  /**
   * A slice that straddles an end of the span counts in proportion.
   * @param {FlameData} data
   * @param {FlameSeries} series
   * @param {TimeZoom} zoom
   */
  function selectBoxes(data, series, { from, to, isWhole }) {
    /** @type {Box[]} */
    const boxes = data.calls.map(([, place], call) => {
      const [name, file, library, kind] = call === 0 ? [series.label, "", "", "other"] : data.functions[place];
      return { call, name, n: shortName(name), file, library, kind, value: 0, cpu: 0, samples: 0, lines: new Map(), children: [] };
    });
    const counted = { from, to, inside: 0 };
    for (const slice of series.slices) {
      const share = isWhole ? 1 : (Math.min(to, slice.to) - Math.max(from, slice.from)) / (slice.to - slice.from);
      if (!(share > 0)) continue;
      const inside = (Math.min(to, slice.countedTo) - Math.max(from, slice.countedFrom)) / (slice.countedTo - slice.countedFrom);
      counted.from = Math.min(counted.from, slice.countedFrom);
      counted.to = Math.max(counted.to, slice.countedTo);
      for (let index = 0; index < slice.values.length; index += 3) {
        const [call, line] = data.lines[slice.values[index]];
        const cpu = share * slice.values[index + 1];
        boxes[call].value += cpu;
        boxes[call].samples += share * slice.values[index + 2];
        chargeLine(boxes[call], line, cpu);
        counted.inside += isWhole ? cpu : inside * cpu;
      }
    }
    for (let call = boxes.length - 1; call >= 0; call--) {
      const [box, [caller, , line]] = [boxes[call], data.calls[call]];
      box.cpu += box.value;
      if (call === 0 || box.cpu === 0) continue;
      boxes[caller].cpu += box.cpu;
      boxes[caller].samples += box.samples;
      boxes[caller].children.unshift(box);
      chargeLine(boxes[caller], line, box.cpu);
    }
    return { root: boxes[0], counted };
  }

  class FlameGraph {
    /** @param {HTMLElement} figure */
    constructor(figure) {
      /** @type {FlameData} */
      this.data = JSON.parse(figure.querySelector("script")?.textContent ?? "");
      this.series = this.data.series[0];
      /** @type {TimeZoom | null} */
      this.zoom = null;
      /** The calls that fill the width, and that the reader points at. They outlast a change of span. */
      this.opened = 0;
      this.chosen = 0;
      this.total = 0;
      this.width = 0;
      this.chart = flamegraph();

      figure.hidden = false;
      this.addCaption(figure);
      this.note = add(figure, "p", "note");
      this.readout = add(figure, "p", "frame-readout");
      this.readout.ariaLive = "polite";
      this.view = add(figure, "div", "frames");
      Object.assign(this.view, { tabIndex: 0, role: "application", ariaLabel: "Flame graph: arrows move, Enter opens a function, Escape shows all" });
      this.view.addEventListener("keydown", (event) => this.readByKeys(event));
      this.view.addEventListener("mouseleave", () => this.choose(this.chosen));
      figure.parentElement?.addEventListener("timezoom", (event) => {
        this.zoom = /** @type {CustomEvent<TimeZoom>} */ (event).detail;
        this.draw();
      });
      new ResizeObserver(() => requestAnimationFrame(() => this.view.clientWidth !== this.width && this.draw())).observe(this.view);
    }

    /** @param {HTMLElement} figure */
    addCaption(figure) {
      const caption = add(figure, "figcaption", "", "Flame graph");
      for (const [kind, label] of Object.entries(KINDS)) {
        if (!this.data.functions.some((one) => one[3] === kind)) continue;
        const key = add(caption, "span", "key");
        add(key, "i").dataset.kind = kind;
        key.append(label);
      }
      const controls = add(caption, "span", "controls");
      if (this.data.series.length > 1) {
        const choice = add(controls, "select");
        choice.ariaLabel = "Whose stacks";
        for (const { label } of this.data.series) add(choice, "option", "", label);
        if (this.data.lacksRanks) add(choice, "option", "", "Others: sextant job --rank").disabled = true;
        choice.addEventListener("keydown", (event) => event.stopPropagation());
        choice.addEventListener("change", () => {
          this.series = this.data.series[choice.selectedIndex];
          this.draw();
        });
      }
      add(controls, "button", "", "All functions").addEventListener("click", () => this.open(0));
    }

    draw() {
      if (!this.zoom) return;
      const { root, counted } = selectBoxes(this.data, this.series, this.zoom);
      const { from, to, format } = this.zoom;
      const span = `${format(from)} to ${format(to)}`;
      const notes = root.cpu > 0 ? [`From ${span}: ${formatCpu(root.cpu)}, in ${formatSamples(root.samples)}.`] : [`No stacks were taken from ${span}.`];
      if (counted.inside < 0.9 * root.cpu) notes.push(`The stacks cover a wider span, ${format(Math.max(0, counted.from))} to ${format(counted.to)}, and count in proportion.`);
      if (root.cpu > 0 && root.samples < FEW_SAMPLES) notes.push("With so few, shares are rough.");
      this.note.textContent = notes.join(" ");
      this.total = root.cpu;
      this.width = this.view.clientWidth;
      this.view.replaceChildren();
      this.readout.textContent = "";
      if (root.cpu === 0) return;

      this.chart = flamegraph()
        .width(this.width || 680)
        .cellHeight(matchMedia("(pointer: coarse)").matches ? 28 : 20)
        .inverted(true)
        .selfValue(true)
        .minFrameSize(1)
        .resetHeightOnZoom(true)
        .transitionDuration(0)
        .label((node) => this.describe(node.data).join("\n"))
        .onHover((node) => this.tell(node.data))
        .onClick((node) => this.afterOpening(node));
      d3.select(this.view).datum(root).call(this.chart);
      const { chosen } = this;
      this.open(this.opened);
      if (this.drawn().some(({ node }) => node.data.call === chosen)) this.choose(chosen);
    }

    drawn() {
      return [...this.view.querySelectorAll("g")].map((element) => ({ element, node: d3.select(element).datum() }));
    }

    /** @param {number} call */
    open(call) {
      const root = this.drawn()[0]?.node.ancestors().pop();
      if (root) this.chart.zoomTo(root.find((node) => node.data.call === call) ?? root);
    }

    /** @param {BoxNode} opened */
    afterOpening(opened) {
      this.opened = opened.data.call;
      const drawn = this.drawn();
      for (const { element, node } of drawn) element.dataset.kind = node.data.kind;
      // The library leaves room for a title. The box lets the graph shrink to a sheet of paper.
      const height = this.chart.cellHeight() * (1 + Math.max(...drawn.map(({ node }) => node.depth)));
      const svg = this.view.querySelector("svg");
      svg?.setAttribute("height", `${height}`);
      svg?.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${height}`);
      this.choose(this.opened);
    }

    /** @param {number} call */
    choose(call) {
      this.chosen = call;
      for (const { element, node } of this.drawn()) {
        element.classList.toggle("chosen", node.data.call === call);
        if (node.data.call === call) this.tell(node.data);
      }
    }

    /**
     * Its name, its place with the hottest line, and its size.
     * @param {Box} box
     */
    describe({ name, file, library, lines, cpu, value, samples }) {
      /** @param {number} part */
      const percent = (part) => `${((100 * part) / this.total).toFixed(1)}%`;
      const [line] = [...lines].reduce((one, other) => (other[1] > one[1] ? other : one), [0, 0]);
      const place = [file && line > 0 ? `${file}:${line}` : file, library && `in ${library}`].filter(Boolean).join(" ");
      return [name, place, `${percent(cpu)}, ${percent(value)} in itself; ${formatCpu(cpu)}; ${formatSamples(samples)}`].filter(Boolean);
    }

    /** @param {Box} box */
    tell(box) {
      const [name, ...rest] = this.describe(box);
      this.readout.replaceChildren();
      add(this.readout, "strong", "", name);
      for (const text of rest) {
        this.readout.append(" ");
        add(this.readout, "span", "", text);
      }
    }

    /** @param {KeyboardEvent} event */
    readByKeys(event) {
      const drawn = this.drawn();
      const nodes = drawn.map(({ node }) => node).sort((one, other) => one.x0 - other.x0);
      const current = nodes.find((node) => node.data.call === this.chosen);
      if (!current || event.ctrlKey || event.metaKey || event.altKey) return;
      const row = nodes.filter((node) => node.depth === current.depth);
      /** @param {BoxNode | null | undefined} target */
      const go = (target) => {
        if (!target) return;
        this.choose(target.data.call);
        drawn.find(({ node }) => node === target)?.element.scrollIntoView({ block: "nearest" });
      };
      /** @type {Record<string, (() => void) | undefined>} */
      const actions = {
        ArrowUp: () => go(current.parent),
        ArrowDown: () => go(nodes.filter((node) => node.parent === current).sort((one, other) => other.data.cpu - one.data.cpu)[0]),
        ArrowLeft: () => go(row[row.indexOf(current) - 1]),
        ArrowRight: () => go(row[row.indexOf(current) + 1]),
        Enter: () => this.open(this.chosen),
        Escape: () => this.open(0),
      };
      const action = actions[event.key];
      if (!action) return;
      action();
      event.preventDefault();
      event.stopPropagation();
    }
  }

  for (const figure of document.querySelectorAll("figure")) if (figure.classList.contains("flame")) new FlameGraph(figure);
})();
