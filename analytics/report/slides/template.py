"""An empty 16:9 presentation with Ponkan's theme, master and layouts."""

import re
from enum import IntEnum
from typing import Any, NamedTuple

from pptx import Presentation
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Length, Pt

from ...explain.palette import BLUE
from ...messages import _, get_language
from .text_fitting import BULLET_INDENT

SLIDE_WIDTH, SLIDE_HEIGHT = 960, 540  # in points

TEXT, MUTED, WHITE, SURFACE = (
    MSO_THEME_COLOR.TEXT_1,
    MSO_THEME_COLOR.TEXT_2,
    MSO_THEME_COLOR.BACKGROUND_1,
    MSO_THEME_COLOR.BACKGROUND_2,
)
ACCENT, DARK_ACCENT, NEUTRAL, DANGER = (
    MSO_THEME_COLOR.ACCENT_1,
    MSO_THEME_COLOR.ACCENT_4,
    MSO_THEME_COLOR.ACCENT_3,
    MSO_THEME_COLOR.ACCENT_6,
)
_THEME_COLOURS = frozendict(
    dk1="2B2420",
    lt1="FFFFFF",
    dk2="6B5F56",
    lt2="F7F1EA",
    accent1="E8730C",
    accent2=BLUE.removeprefix("#"),
    accent3="B8AA9C",
    accent4="B04505",
    accent5="009E73",
    accent6="B3261E",
    hlink="B04505",
    folHlink="6B5F56",
)
_THEME_FONTS = '<a:latin typeface="Arial"/><a:ea typeface="Microsoft YaHei"/><a:cs typeface="Arial"/>'


class Rectangle(NamedTuple):
    """A position and size, in points."""

    left: float
    top: float
    width: float
    height: float

    def to_lengths(self) -> tuple[Length, ...]:
        return tuple(map(Pt, self))


class Layout(IntEnum):
    """Each layout's index in python-pptx's default template."""

    COVER = 0
    CONTENT = 1
    TWO_CONTENTS = 3
    TITLE_ONLY = 5


class Placeholder(IntEnum):
    """The placeholders' indices."""

    TITLE = 0
    FIRST = 1
    SECOND = 2
    FOOTER = 11
    SLIDE_NUMBER = 12
    CAPTION = 13


BODY = Rectangle(48, 112, 864, 356)
TITLE_SIZE, BODY_SIZE, CAPTION_SIZE, COVER_TITLE_SIZE = 24, 18, 11, 38

_TITLE = Rectangle(48, 28, 864, 72)
_FOOTER, _SLIDE_NUMBER = Rectangle(48, 512, 780, 16), Rectangle(852, 512, 60, 16)


def get_language_tag() -> str:
    return {"en": "en-US", "zh_CN": "zh-CN"}[get_language()]


def create_presentation() -> Any:
    """Return a presentation without slides, whose layouts are named in the current language."""
    presentation = Presentation()
    presentation.slide_width, presentation.slide_height = Pt(SLIDE_WIDTH), Pt(SLIDE_HEIGHT)
    presentation.element.sldSz.attrib.pop("type")
    _remove_template_metadata(presentation)
    _write_theme(presentation.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    _write_master(presentation.slide_master)
    _write_layouts(presentation.slide_layouts)
    return presentation


def remove_unused_layouts(presentation: Any) -> None:
    """Remove the default template's 4:3 layouts. This invalidates the indices in `Layout`."""
    for index, layout in enumerate(list(presentation.slide_layouts)):
        if index not in Layout:
            presentation.slide_layouts.remove(layout)


def _remove_template_metadata(presentation: Any) -> None:
    kinds = RELATIONSHIP_TYPE.THUMBNAIL, RELATIONSHIP_TYPE.EXTENDED_PROPERTIES, RELATIONSHIP_TYPE.PRINTER_SETTINGS
    for relationships in (presentation.part.package._rels, presentation.part.rels):
        for key in [key for key, relationship in relationships.items() if relationship.reltype in kinds]:
            relationships.pop(key)
    properties = presentation.part.part_related_by(RELATIONSHIP_TYPE.PRES_PROPS)
    properties.blob = f"<p:presentationPr {nsdecls('p')}/>".encode()


def _write_theme(part: Any) -> None:
    colours = "".join(f'<a:{name}><a:srgbClr val="{value}"/></a:{name}>' for name, value in _THEME_COLOURS.items())
    fonts = f"<a:majorFont>{_THEME_FONTS}</a:majorFont><a:minorFont>{_THEME_FONTS}</a:minorFont>"
    xml = part.blob.decode().replace('name="Office Theme"', 'name="Ponkan"')
    for tag, content in {
        "clrScheme": colours,
        "fontScheme": fonts,
    }.items():
        xml = re.sub(f"(?s)<a:{tag} .*</a:{tag}>", f'<a:{tag} name="Ponkan">{content}</a:{tag}>', xml)
    # Flat shapes, in place of the default template's gradients and shadows.
    for tag, style in {
        "fillStyleLst": '<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>',
        "effectStyleLst": "<a:effectStyle><a:effectLst/></a:effectStyle>",
    }.items():
        xml = re.sub(f"(?s)<a:{tag}>.*</a:{tag}>", f"<a:{tag}>{style * 3}</a:{tag}>", xml)
    part.blob = xml.encode()


def _build_text_style(size: int, colour: str = "tx2", align: str = "l") -> str:
    """Return the XML of a paragraph style without a bullet."""
    return (
        f'<a:lvl1pPr marL="0" indent="0" algn="{align}"><a:buNone/><a:defRPr sz="{size * 100}">'
        f'<a:solidFill><a:schemeClr val="{colour}"/></a:solidFill></a:defRPr></a:lvl1pPr>'
    )


def _build_shape(name: str, area: Rectangle, placeholder: str = "", fill: str = "", text_body: str = "") -> str:
    left, top, width, height = area.to_lengths()
    return (
        f'<p:sp {nsdecls("p", "a")}><p:nvSpPr><p:cNvPr id="0" name="{name}"/><p:cNvSpPr/><p:nvPr>{placeholder}</p:nvPr>'
        f'</p:nvSpPr><p:spPr><a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm>'
        f'<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>{fill}</p:spPr>{text_body}</p:sp>'
    )


def _build_placeholder(kind: str, index: int, area: Rectangle, anchor: str = "t", style: str = "") -> str:
    field = '<a:fld id="{C1FF6DA9-008F-8B48-92A6-B652298478BF}" type="slidenum"><a:t>‹#›</a:t></a:fld>'
    text_body = (
        f'<p:txBody><a:bodyPr lIns="0" tIns="0" rIns="0" bIns="0" anchor="{anchor}"><a:normAutofit/></a:bodyPr>'
        f"<a:lstStyle>{style}</a:lstStyle><a:p>{field * (kind == 'sldNum')}</a:p></p:txBody>"
    )
    return _build_shape(f"{kind} {index}", area, f'<p:ph type="{kind}" idx="{index}"/>', text_body=text_body)


def _build_accent_bar(area: Rectangle) -> str:
    return _build_shape("Accent bar", area, fill='<a:solidFill><a:schemeClr val="accent1"/></a:solidFill>')


def _build_footers() -> list[str]:
    return [
        _build_placeholder("ftr", Placeholder.FOOTER, _FOOTER, style=_build_text_style(10)),
        _build_placeholder("sldNum", Placeholder.SLIDE_NUMBER, _SLIDE_NUMBER, style=_build_text_style(10, align="r")),
    ]


def _replace_shapes(owner: Any, shapes: list[str]) -> None:
    tree = owner.element.cSld.spTree
    for shape in list(owner.shapes):
        tree.remove(shape.element)
    for index, xml in enumerate(shapes, 2):
        tree.insert(index, element := parse_xml(xml))
        element.nvSpPr.cNvPr.id = index


def _write_master(master: Any) -> None:
    title = _build_placeholder("title", Placeholder.TITLE, _TITLE, "ctr")
    body = _build_placeholder("body", Placeholder.FIRST, BODY)
    _replace_shapes(master, [title, body, *_build_footers(), _build_accent_bar(Rectangle(0, 42, 12, 44))])
    [title_style] = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title_style.set("algn", "l")
    title_style[-1].attrib.update({"sz": str(TITLE_SIZE * 100), "b": "1"})
    for level, style in enumerate(master.element.xpath("p:txStyles/p:bodyStyle/*")):
        style.attrib.update({"marL": str(Pt(BULLET_INDENT * (level + 1))), "indent": str(-Pt(BULLET_INDENT))})
        style[-1].set("sz", str((BODY_SIZE - 2 * min(level, 2)) * 100))


def _write_layouts(layouts: Any) -> None:
    def build_content(index: Placeholder, area: Rectangle) -> str:
        return _build_placeholder("obj", index, area)

    shared = [
        _build_placeholder("title", Placeholder.TITLE, _TITLE, "ctr"),
        _build_placeholder(
            "body", Placeholder.CAPTION, Rectangle(48, 474, 864, 34), "b", _build_text_style(CAPTION_SIZE)
        ),
        *_build_footers(),
    ]
    cover = [
        _build_placeholder(
            "ctrTitle", Placeholder.TITLE, Rectangle(80, 80, 800, 180), "b", _build_text_style(COVER_TITLE_SIZE, "tx1")
        ),
        _build_placeholder(
            "subTitle", Placeholder.FIRST, Rectangle(80, 304, 800, 170), style=_build_text_style(BODY_SIZE, "tx1")
        ),
        _build_accent_bar(Rectangle(80, 279, 120, 5)),
    ]
    left, right = BODY._replace(width=400), BODY._replace(left=480, width=432)
    for layout, name, shapes in (
        (Layout.COVER, _("Title slide"), cover),
        (Layout.CONTENT, _("Title and content"), [*shared, build_content(Placeholder.FIRST, BODY)]),
        (
            Layout.TWO_CONTENTS,
            _("Two contents"),
            [*shared, build_content(Placeholder.FIRST, left), build_content(Placeholder.SECOND, right)],
        ),
        (Layout.TITLE_ONLY, _("Title only"), shared),
    ):
        layouts[layout].name = name
        _replace_shapes(layouts[layout], shapes)
    layouts[Layout.COVER].element.set("showMasterSp", "0")
