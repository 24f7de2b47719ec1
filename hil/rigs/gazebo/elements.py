"""XML written as nested calls."""

from xml.etree.ElementTree import Element

Content = Element | str | float | None


def tag(kind: str, *content: Content, **attributes: str) -> Element:
    """An element whose children are the elements of `content`, and whose text is the rest, spaced."""
    element = Element(kind, attributes)
    element.extend(each for each in content if isinstance(each, Element))
    element.text = " ".join(str(each) for each in content if not isinstance(each, Element | None)) or None
    return element


def tags(**values: str | float) -> list[Element]:
    return [tag(kind, value) for kind, value in values.items()]
