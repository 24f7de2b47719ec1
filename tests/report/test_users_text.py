import csv
import io
from xml.etree import ElementTree

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hil.report.markdown import as_markdown
from hil.report.section import Chart, Section, Series
from hil.report.spreadsheet import as_csv
from hil.report.svg import as_svg
from hil.report.text import printable

markup = st.text(st.sampled_from("\\`*_[]()<>|&~#!$@:/=+-.1 a\n\r\t\"',;\x00\x1b"), min_size=1, max_size=12)


@given(markup)
@example("=cmd|' /c calc'!A1")
@example("\t@SUM(1)")
def test_a_cell_is_never_a_formula(text):
    [heading, row] = csv.reader(io.StringIO(as_csv([{text: text, "number": -1.5}]), newline=""))
    for cell in (heading[0], row[0]):
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))
        assert cell in (printable(text), "'" + printable(text))
    assert row[1] == "-1.5"


@given(markup.filter(str.strip))
@example("[click](https://example.org) <b>@octocat</b> success_rate _x_ | y")
@example("1. first")
@example("1.")
def test_markdown_renders_it_as_it_was_written(text):
    summary = as_markdown([], [Section(text, None, [text], [[text], [text]])])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(summary)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    shown = ["".join(child.content for child in children).replace("\u2060", "") for children in inline]
    assert shown == [" ".join(printable(text).split())] * 4


@given(markup, st.lists(st.floats(-1e9, 1e9) | st.just(float("nan")), max_size=5))
def test_a_chart_is_well_formed_whatever_it_holds(text, values):
    series = Series(text, list(range(len(values))), values, values, values)
    svg = ElementTree.fromstring(as_svg(Chart(text, "x", "y", [series, series])))
    assert svg[0].text == printable(text)
    assert not any("nan" in value for element in svg.iter() for value in element.attrib.values())
