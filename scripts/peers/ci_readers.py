"""Prints as JSON what other people's readers find in our files: `junit FILE`, or `har FILE WORDS`."""

import json
import sys
import time
from datetime import datetime

from haralyzer import HarParser  # type: ignore[import-untyped]
from junitparser import Attr, JUnitXml, TestCase


class PlacedCase(TestCase):
    file = Attr()
    line = Attr()


def read_junit(path: str) -> object:
    report = JUnitXml.fromfile(path)
    cases = [PlacedCase.fromelem(case) for suite in report for case in suite]
    began = min(datetime.fromisoformat(suite.timestamp) for suite in report)
    return {
        "failed": [[case.name, case.file, case.line] for case in cases if case.is_failure],
        "cases_time": sum(case.time for case in cases),
        "run_time": report.time,
        "age": time.time() - began.timestamp(),
    }


def read_har(path: str, words: str) -> object:
    """The entries whose reply holds the words."""
    entries = [entry for page in HarParser.from_file(path).pages for entry in page.entries]
    holding = [entry for entry in entries if words in entry.response.text]
    return [[entry.request.method, entry.response.status, entry.response.mimeType] for entry in holding]


if __name__ == "__main__":
    form, *arguments = sys.argv[1:]
    print(json.dumps(read_junit(*arguments) if form == "junit" else read_har(*arguments)))
