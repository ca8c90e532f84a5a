"""Counts the cases of a test run: summary.py RESULTS_FOLDER

The folder holds Meson's *.json logs and the sanitizers' sanitizer.* reports. Prints what failed and
then the totals, and exits with 1 unless something passed and nothing failed.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

CMOCKA_LINE = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED) +\] (.+)")
TAP_LINE = re.compile(r"^(ok|not ok)\b[ \d-]*([^#\n]*)(# SKIP)?", re.MULTILINE)
SANITIZER_ERROR = re.compile(r"ERROR: \w+Sanitizer|runtime error:")
OUTCOMES = {"OK": "passed", "SKIP": "skipped", "SKIPPED": "skipped"}


def cmocka_cases(output: str) -> list[tuple[str, str]]:
    """A case that starts and never ends has failed. cmocka's closing lists are not cases."""
    cases = []
    running = None
    for word, name in CMOCKA_LINE.findall(output):
        if word == "RUN":
            running = name
            cases.append(("failed", name))
        elif name == running:
            running = None
            cases[-1] = (OUTCOMES.get(word, "failed"), name)
    return cases


def tap_cases(output: str) -> list[tuple[str, str]]:
    return [
        ("skipped" if skip else "passed" if word == "ok" else "failed", name.strip())
        for word, name, skip in TAP_LINE.findall(output)
    ]


def program_cases(entry: dict[str, str]) -> list[tuple[str, str]]:
    """The program itself is one more case if it has none, or if it failed and none of them did."""
    output = entry.get("stdout", "")
    cases = cmocka_cases(output) or tap_cases(output)
    outcome = OUTCOMES.get(entry["result"], "failed")
    ending = f"{entry['result']}, exit status {entry['returncode']}"
    # GCC's UBSan writes to stderr, whatever its log_path.
    if SANITIZER_ERROR.search(entry.get("stderr", "")):
        print(entry["stderr"])
        outcome, ending = "failed", "a sanitizer's report"
    if not cases or (outcome == "failed" and outcome not in (case[0] for case in cases)):
        cases.append((outcome, ending))
    return [(outcome, f"{entry['name']}: {name}") for outcome, name in cases]


def main() -> int:
    results = Path(sys.argv[1])
    cases = []
    for log in sorted(results.glob("*.json")):
        entries = [json.loads(line) for line in log.read_text().splitlines()]
        if not entries:
            cases.append(("failed", f"{log.stem}: no test ran"))
        for entry in entries:
            cases += [(outcome, f"[{log.stem}] {name}") for outcome, name in program_cases(entry)]

    # From files, since a test that expects its child to fail would hide the child's report.
    for report in sorted(results.glob("sanitizer.*")):
        text = report.read_text(errors="replace")
        if SANITIZER_ERROR.search(text):
            print(text)
            cases.append(("failed", f"the sanitizer's report in {report}"))

    for outcome, name in cases:
        if outcome == "failed":
            print(f"FAILED {name}")
    count = [outcome for outcome, _ in cases].count
    print(f"{count('passed')} passed, {count('failed')} failed, {count('skipped')} skipped")
    return 0 if count("passed") and not count("failed") else 1


if __name__ == "__main__":
    sys.exit(main())
