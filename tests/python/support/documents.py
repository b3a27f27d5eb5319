"""Makes small PDF and Office files."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
IMAGE = "/Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray"
SCAN = "600 0 0 800 0 0 cm /I Do"


def archive(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in entries.items():
            file.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def links(*targets):
    """Relationships r1, r2 and so on, each a kind and a target."""
    listed = (
        f'<Relationship Id="r{n}" Type="{OFFICE}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for n, (kind, target) in enumerate(targets, 1)
    )
    return f"<Relationships>{''.join(listed)}</Relationships>"


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def line(text, y=700):
    return f"BT /F 12 Tf 72 {y} Td ({text}) Tj ET "


def pdf(*drawings, font=HELVETICA, annotations="", objects=()):
    """A page for each drawing, with the font F and the image I. `objects` are numbered from 5."""
    first = 5 + len(objects)
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(drawings)))
    tree = f"<</Type/Pages/Kids[{kids}]/Count {len(drawings)}>>"
    bodies = ["<</Type/Catalog/Pages 2 0 R>>", tree, font, stream("x", IMAGE), *objects]
    for drawing in drawings:
        page = (
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(bodies) + 2} 0 R"
            f"/Resources<</Font<</F 3 0 R>>/XObject<</I 4 0 R/X 5 0 R>>>>/Annots[{annotations}]>>"
        )
        bodies += [page, stream(drawing)]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(bodies) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
    return (text + table + trailer).encode("latin-1")


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, properties=""):
    content = content if content.startswith("<") else run(content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def docx(body, **parts):
    """Each of `parts` is linked under its own name as its kind, from r2 on."""
    linked = [("hyperlink", "https://example.org/")] + [(kind, f"{kind}.xml") for kind in parts]
    return archive(
        {
            "_rels/.rels": links(("officeDocument", "word/document.xml")),
            "word/document.xml": f"<w:document><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": links(*linked),
            **{f"word/{kind}.xml": f"<w:part>{xml}</w:part>" for kind, xml in parts.items()},
        }
    )


def shape(paragraphs, role=None):
    role = f'<p:ph type="{role}"/>' if role else ""
    if not paragraphs.startswith("<"):
        paragraphs = f"<a:p><a:r><a:t>{paragraphs}</a:t></a:r></a:p>"
    return f"<p:sp><p:nvSpPr>{role}</p:nvSpPr><p:txBody>{paragraphs}</p:txBody></p:sp>"


def pptx(*slides, notes=None):
    """The slides' parts are named in reverse order. `notes` are those of the first."""
    names = [f"slides/s{len(slides) - n}.xml" for n in range(len(slides))]
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n + 1}"/>' for n in range(len(slides)))
    listed = f"<p:sldIdLst>{listed}</p:sldIdLst>"
    parts = {
        "_rels/.rels": links(("officeDocument", "/ppt/presentation.xml")),
        "ppt/presentation.xml": f"<p:presentation>{listed}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": links(*(("slide", name) for name in names)),
    }
    for name, shapes in zip(names, slides, strict=True):
        parts[f"ppt/{name}"] = f"<p:sld><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>"
    if notes:
        parts[f"ppt/slides/_rels/s{len(slides)}.xml.rels"] = links(("notesSlide", "../n.xml"))
        parts["ppt/n.xml"] = f"<p:notes>{shape(notes, 'body')}</p:notes>"
    return archive(parts)


def xlsx(sheets, hidden=(), merged=(), formats=(), main="workbook.xml"):
    """A cell is a text, a number, None, a formula, or a number with its index in `formats`."""

    def cell(place, value):
        if isinstance(value, tuple):
            return f'<c r="{place}" s="{value[1] + 1}"><v>{value[0]}</v></c>'
        if not isinstance(value, str):
            return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'
        if value.startswith("="):
            return f'<c r="{place}"><f>{value[1:]}</f><v></v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'

    def row(number, values):
        cells = (cell(f"{chr(65 + n)}{number}", value) for n, value in enumerate(values))
        return f'<row r="{number}">{"".join(cells)}</row>'

    parts, listed = {}, ""
    merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
    for n, (name, rows) in enumerate(sheets.items(), 1):
        state = "hidden" if name in hidden else "visible"
        listed += f'<sheet xmlns:r="{OFFICE}" name="{name}" state="{state}" r:id="r{n}"/>'
        data = "".join(row(*numbered) for numbered in enumerate(rows, 1))
        parts[f"xl/worksheets/{n}.xml"] = (
            f"<worksheet><sheetData>{data}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"
        )
    codes = "".join(
        f'<numFmt numFmtId="{200 + n}" formatCode="{c}"/>' for n, c in enumerate(formats)
    )
    styles = "".join(f'<xf numFmtId="{n}"/>' for n in [0, *range(200, 200 + len(formats))])
    styles = f"<numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs>"
    return archive(
        {
            "_rels/.rels": links(("officeDocument", f"xl/{main}")),
            f"xl/{main}": f"<workbook><sheets>{listed}</sheets></workbook>",
            f"xl/_rels/{main}.rels": links(*(("worksheet", name[3:]) for name in parts)),
            "xl/styles.xml": f"<styleSheet>{styles}</styleSheet>",
            **parts,
        }
    )


def open_document(kind, body="", manifest=""):
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return archive(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f"<manifest:manifest>{manifest}</manifest:manifest>",
            "content.xml": f"<office:document-content>{content}</office:document-content>",
        }
    )
