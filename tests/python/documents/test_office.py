"""Word and PowerPoint files as Markdown."""

from support.documents import docx, paragraph, pptx, run, shape


def level(number, kind, label):
    return (
        f'<w:lvl w:ilvl="{number}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
    )


def item(text, list_id, depth=0):
    return paragraph(
        text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'
    )


def test_headings_and_list_numbers_are_kept(text_of):
    styles = (
        '<w:style w:styleId="Titre2"><w:name w:val="heading 2"/></w:style>'
        '<w:style w:styleId="List"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        '<w:style w:styleId="Mine"><w:basedOn w:val="List"/></w:style>'
    )
    levels = level(0, "decimal", "%1.") + level(1, "lowerRoman", "%1(%2)") + level(2, "bullet", "o")
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
    )
    body = paragraph("Terms", '<w:pStyle w:val="Titre2"/>')
    body += "".join(paragraph(text, '<w:pStyle w:val="Mine"/>') for text in ["Pay", "Deliver"])
    body += item("a", 1, 1) + item("b", 1, 1) + item("c", 1, 2) + item("d", 2) + item("e", 2, 1)
    assert text_of(docx(body, styles=styles, numbering=numbering)).split("\n\n") == [
        *["## Terms", "1. Pay", "2. Deliver", "   2(i) a", "   2(ii) b", "      - c"],
        *["7. d", "   7(i) e"],
    ]


def test_superscripts_symbols_and_equations_keep_their_meaning(text_of):
    raised = '<w:vertAlign w:val="superscript"/>'
    power = run("10") + run("6", raised) + run(" cells, 2") + run("n", raised) + run("-1", raised)
    symbols = '<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run("5")
    symbols += run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g") + run("old", "<w:strike/>")
    square = "<m:sSup><m:e><m:t>x</m:t></m:e><m:sup><m:t>2</m:t></m:sup></m:sSup>"
    equation = f"<m:oMath><m:f><m:num>{square}</m:num><m:den><m:t>3</m:t></m:den></m:f></m:oMath>"
    link = f'<w:hyperlink r:id="r1">{run("site")}</w:hyperlink>'
    assert text_of(docx("".join(map(paragraph, [power, symbols, equation, link])))).split(
        "\n\n"
    ) == [
        "10⁶ cells, 2^(n-1)",
        "≥5μg~~old~~",
        r"$\frac{x^{2}}{3}$",
        "[site](https://example.org/)",
    ]


def test_a_table_keeps_its_columns(text_of):
    def row(*cells, properties=""):
        cells = (c if c.startswith("<") else f"<w:tc>{paragraph(c)}</w:tc>" for c in cells)
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(cells)}</w:tr>"

    wide = f'<w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>{paragraph("a|b")}</w:tc>'
    rows = row("Item", "Q1", "Q2") + row("Tea", "", "5") + row(wide, "7")
    rows += row("9", properties='<w:gridBefore w:val="2"/>')
    assert text_of(docx(f"<w:tbl>{rows}</w:tbl>")).splitlines() == [
        "| Item | Q1 | Q2 |",
        "| --- | --- | --- |",
        "| Tea |  | 5 |",
        r"| a\|b | (merged left) | 7 |",
        "|  |  | 9 |",
    ]


def test_headers_notes_and_comments_are_read_and_the_rest_is_said(text_of):
    marks = '<w:r><w:footnoteReference w:id="9"/><w:commentReference w:id="0"/></w:r>'
    picture = '<w:r><w:drawing><wp:docPr descr="A map"/><a:blip/></w:drawing></w:r>'
    gone = f"<w:del>{run('not ')}</w:del>" + run("secret", "<w:vanish/>")
    content = docx(
        paragraph(run("Due") + gone + marks) + paragraph(picture),
        header=paragraph("Draft"),
        footnotes='<w:footnote w:type="separator" w:id="0"/>'
        f'<w:footnote w:id="9">{paragraph("In May")}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Ann">{paragraph("Too late")}</w:comment>',
    )
    assert text_of(content).split("\n\n") == [
        "Due[^1][^c1]",
        "[Image: A map]",
        "[Header] Draft",
        "[^1]: In May",
        "[^c1]: Comment by Ann: Too late",
        "[Left out: images (1), pieces of hidden text (1), tracked deletions (1).]",
    ]


def test_slides_come_in_order_with_their_notes(astro):
    numbered = (
        '<a:p><a:pPr><a:buAutoNum type="alphaLcParenR"/></a:pPr><a:r><a:t>{}</a:t></a:r></a:p>'
    )
    first = shape(numbered.format("Up") + numbered.format("Down")) + shape("Q3 results", "title")
    content = pptx(first, shape("Thanks"), notes="Smile")
    assert astro("inspect_file", content)["pages"] == 2
    assert astro("read_file", content)["text"].split("\n\n") == [
        *["[Slide 1]", "# Q3 results", "a) Up\nb) Down", "[Notes] Smile"],
        *["[Slide 2]", "Thanks"],
    ]


def test_deep_nesting_is_read_up_to_the_limit(text_of):
    def nested(depth):
        return docx(
            "<w:tbl><w:tr><w:tc>" * depth + paragraph("core") + "</w:tc></w:tr></w:tbl>" * depth
        )

    assert "core" in text_of(nested(40))
    assert "128 levels" in text_of(nested(50))
