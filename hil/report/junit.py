"""Results as JUnit XML: a suite for each scenario, a case for each contract."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from hil.report.cases import cases
from hil.report.text import printable
from hil.verdict.result import Result

_TAGS = {"fail": "failure", "inconclusive": "failure", "error": "error", "skipped": "skipped"}


def as_junit(results: Sequence[Result]) -> bytes:
    root = Element("testsuites", name="hil")
    for result in results:
        name, found = printable(result.scenario), cases(result)
        tally = Counter(_TAGS.get(case.verdict) for case in found)
        counts = {
            "tests": len(found),
            "failures": tally["failure"],
            "errors": tally["error"],
            "skipped": tally["skipped"],
        }
        suite = SubElement(
            root,
            "testsuite",
            {key: str(count) for key, count in counts.items()},
            name=name,
            time=f"{result.wall_time:.3f}",
        )
        for case in found:
            element = SubElement(suite, "testcase", classname=name, name=case.name)
            properties = SubElement(element, "properties")
            for key, value in case.properties:
                SubElement(properties, "property", name=key, value=value)
            if case.verdict in _TAGS:
                SubElement(
                    element, _TAGS[case.verdict], message=case.message.partition("\n")[0], type=case.verdict
                ).text = case.message
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document
