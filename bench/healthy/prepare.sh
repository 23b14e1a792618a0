#!/bin/sh
# Synthetic inputs for commands.txt.
python3 - <<'END'
import random
random.seed(1)
genome = "".join(random.choices("ACGT", k=12_000_000))
open("genome.fa", "w").write(f">chr1\n{genome}\n")
with open("reads.fq", "w") as reads:
    for number in range(400_000):
        at = random.randrange(len(genome) - 100)
        reads.write(f"@r{number}\n{genome[at : at + 100]}\n+\n{'I' * 100}\n")
END
cp genome.fa again.fa
bwa index genome.fa 2>/dev/null
bwa mem -t 2 genome.fa reads.fq >aligned.sam 2>/dev/null
samtools sort -o sorted.bam aligned.sam
sed 's/^run.*/run 5000/' /usr/share/lammps/examples/melt/in.melt >melt.in
sed 's/^1000 *Ns/2500 Ns/; s/^2 *Ps/1 Ps/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
cat >Snakefile <<'END'
rule all:
    input: expand("packed/{level}.gz", level=[1, 4, 6])
rule pack:
    output: "packed/{level}.gz"
    shell: "gzip -{wildcards.level} < aligned.sam > {output}"
END
printf '#include <%s>\n' regex iostream >pattern.cpp
echo 'int main(int, char** v) { std::cout << std::regex_replace(v[1], std::regex(v[2]), v[3]); }' >>pattern.cpp
