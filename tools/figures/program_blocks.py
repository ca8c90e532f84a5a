"""The blocks of figures that come from the other verbs and programs."""

from __future__ import annotations

import re
from statistics import mean

from results import Results, block, figure, table
from sections import ATTENTION, AXES, TUTORIAL


def fenced(lines: list[str]) -> str:
    return "\n".join(["```", *lines, "```"])


@block
def machine(r: Results) -> str:
    info = r.json("info")
    nvrtc, cublas, cudnn = (
        (info[key] or {}).get("version") for key in ("nvrtc", "cublas", "cudnn")
    )
    return (
        f"Every table here is from an {info['gpus'][0]['name']} with {r.text('cores.txt').strip()}"
        f" host cores, a driver for CUDA {info['driver']['cuda']},\n"
        f"NVRTC {nvrtc}, cuBLAS {cublas} and cuDNN {cudnn}."
    )


def first_call(r: Results, case: str) -> float:
    return float(r.lines("latency.txt", rf"^first call.*, {case}: ([\d.]+) s")[0])


@block
def tuning(r: Results) -> str:
    cold, warm = first_call(r, "empty cache"), first_call(r, "second process")
    suite, again = (r.json(name)["seconds"] for name in ("warmup", "warmup_again"))
    attention = r.rows("attention_cold")[0]["plan_seconds"]
    rows = [
        ["first call of 4096³ in bf16, from an empty cache", f"{cold:.1f} s", "`latency`"],
        ["the same in a second process", f"{warm * 1e3:.0f} ms", "`latency`"],
        ["a new kind of attention", f"{attention:.1f} s", f"`jitgemm run {ATTENTION}`"],
        ["the suite, from an empty cache", f"{suite:.0f} s", "`jitgemm warmup`"],
        ["the same again", f"{again:.1f} s", ""],
    ]
    return table("|:|Measured by", rows)


@block
def startup(r: Results) -> str:
    line = r"^(\w+), {}: ([\d.]+) ms .*, ([\d.]+) MiB$"
    plain = r.lines("startup.txt", line.format("a warm cache"))
    crowded = r.lines("startup.txt", line.format("with 10,000 more entries"))
    rows = [
        [one[0].replace("x", " x "), one[1], two[1], one[2]] for one, two in zip(plain, crowded)
    ]
    return table("M x N x K|ms:|With 10,000 more entries in the cache:|More resident MiB:", rows)


@block
def buckets(r: Results) -> str:
    rows = []
    for axis, form in AXES.items():
        with r.optional():
            line = r"(\d+) tunings, (\d+) kernels;.*:([ \d.]+);"
            tunings, kernels, sample = r.lines(f"buckets_{axis}.txt", line)[0]
            losses = [float(loss) for loss in sample.split()]
            shape = form.replace("x", " x ").replace("*", axis.upper())
            rows += [[shape, tunings, kernels, figure(mean(losses)), figure(max(losses))]]
    return table(
        "M x N x K|Tunings:|Kernels:|Time over exact tuning: arithmetic mean:|worst:", rows
    )


@block
def host_time(r: Results) -> str:
    rows = r.lines("latency.txt", r"^ *(\d+ x +\d+ x +\d+)" + r" +(\S+)" * 4)
    cells = [[re.sub(" +", " ", cell) for cell in row] for row in rows]
    return table(
        "M x N x K|`jit_gemm`:|A bare launch:|`cublasGemmEx`:|Ours over a bare launch:", cells
    )


@block
def probe(r: Results) -> str:
    return fenced(r.text("probe.txt").splitlines())


@block
def ceilings(r: Results) -> str:
    against = r.lines(
        "ceilings.txt", r"^(?:memory.copy|the ceiling), .*: (\S+) against (\S+), (\S+)"
    )
    names = [
        ["`memory.copy`", "`cuMemcpyDtoDAsync` of 1 GiB", "GB/s"],
        ["the memory's ceiling", "the same", "GB/s"],
        ["the bf16 ceiling", "the fastest of three large products", "TFLOP/s"],
    ]
    rows = [
        [ours, f"{float(value):.0f} {unit}", other, f"{float(expected):.0f} {unit}", gap]
        for (ours, other, unit), (value, expected, gap) in zip(names, against)
    ]
    cube = r.lines("ceilings.txt", r"\): ([\d.]+) TFLOP/s$")[0]
    return table("Probe|:|Against|:|:", rows) + f"\n\n4096³ gave {float(cube):.0f} TFLOP/s."


@block
def explain(r: Results) -> str:
    return fenced(r.lines("explain.txt", r"^  (?:time|code|path|roofline)  .*"))


@block
def tutorial(r: Results) -> str:
    rows = []
    for step in TUTORIAL:
        tuned, run = r.rows(f"tune_{step}")[0], r.rows(f"run_{step}")[0]
        tried = f"{tuned['tried']:.0f} of {tuned['legal']:.0f}"
        link = f"[{step}](#{step.replace('_', '-')})"
        winner = f"`{run.variant.split(':')[1]}`"
        rows += [
            [link, tried, f"{tuned['seconds']:.0f} s", winner, run.cell("us"), run.cell("tflops")]
        ]
    return table("Step|Variants tried:|Tuning:|Winner|µs:|TFLOP/s:", rows)


@block
def llama(r: Results) -> str:
    phases = r.lines("llama.txt", r"^(\w+): (\d+) tokens in ([\d.]+) ms, ([\d.]+) tokens/s")
    weights, copy = (
        float(r.lines("llama.txt", rf"^{name}: .*?([\d.]+) GB/s")[0]) / 1e3
        for name in ("weights", "copy")
    )
    return table("Phase|Tokens:|ms:|Tokens a second:", map(list, phases)) + (
        f"\n\nDecoding reads the weights at {weights:.2f} TB/s, which is {weights / copy:.0%} of "
        f"the copy's {copy:.2f} TB/s."
    )


@block
def dropin(r: Results) -> str:
    rows = []
    with r.optional():
        product, host = r.lines("dropin.txt", r"([\d.]+) us against ([\d.]+) us")
        rows += [["`torch.mm` of 2048 x 50257 x 768 in bf16", *product]]
        rows += [["the host's time for `torch.mm` of 128³", *host]]
    for way, title in (
        ("served", "the host's time for a `cublasGemmEx` of 128³ that is served"),
        ("passed on", "the same in pedantic math, which is passed on"),
    ):
        with r.optional():
            line = rf"{way} ([\d.]+), cuBLAS alone ([\d.]+)"
            rows += [[title, *r.lines("dropin_host.txt", line)[0]]]
    return table("|With the drop-in, µs:|Without, µs:", rows)
