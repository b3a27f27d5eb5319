"""The text of PDF files."""

import zlib

from support.documents import SCAN, line, pdf, stream

WIDTHS = f"/FirstChar 0/LastChar 127/Widths[{'500 ' * 128}]"


def test_a_font_is_read_in_its_own_encoding(text_of):
    names = {12: "fi", 50: "element", 32: "space", **{ord(c): c for c in "ledxA"}}
    entries = "".join(f"dup {code} /{name} put\n" for code, name in names.items())
    program = f"%!PS-AdobeFont-1.0: CM\n/Encoding 256 array\n{entries}def\ncurrentfile eexec\n"
    descriptor = "/FontDescriptor<</Flags 4/FontFile 5 0 R>>"
    font = f"<</Type/Font/Subtype/Type1/BaseFont/CM{WIDTHS}{descriptor}>>"
    content = pdf(line(r"\014lled x2A"), font=font, objects=[stream(program)])
    assert text_of(content) == "[Page 1]\nfilled x∈A"


def test_a_bitmap_fonts_characters_are_guessed_and_that_is_said(text_of):
    font = (
        f"<</Type/Font/Subtype/Type3/FontMatrix[.001 0 0 .001 0 0]/FontBBox[0 0 1 1]{WIDTHS}"
        "/CharProcs<<>>/Encoding<</Differences[30/a30]>>>>"
    )
    page, words, remark = text_of(pdf(line(r"O\036cial"), font=font)).splitlines()
    assert (page, words) == ("[Page 1]", "Official")
    assert "guessed" in remark


def test_a_narrow_font_that_is_not_embedded_keeps_its_words_whole(text_of):
    font = f"<</Type/Font/Subtype/TrueType/BaseFont/Narrow/Encoding/WinAnsiEncoding{WIDTHS}>>"
    assert text_of(pdf(line("MAMMOTH WORDS"), font=font)) == "[Page 1]\nMAMMOTH WORDS"


def test_pages_are_marked_and_counted(astro):
    content = pdf(*(line(f"Text {n}") for n in range(1, 118)))
    assert astro("inspect_file", content)["pages"] == 117
    assert astro("read_file", content)["text"].endswith("Text 116\n\n[Page 117]\nText 117")


def test_scanned_pages_are_named(astro):
    content = pdf(line("Cover letter"), SCAN, line("Stamp 17") + SCAN, "")
    assert astro("inspect_file", content)["scannedPages"] == [2, 3]
    text = astro("read_file", content)["text"]
    assert text.startswith("[Page 1]\nCover letter\n\n[Page 2]\n[Page 2 is a scan")
    assert "Stamp 17\n[Page 3 is a scan" in text
    assert text.endswith("[Page 4]")


def test_form_values_and_comments_are_read(text_of):
    annotations = (
        "<</Subtype/Widget/FT/Tx/T(n)/V(Alice)/Rect[130 690 250 726]>>"
        "<</Subtype/Widget/Parent<</FT/Tx/T(City)/V<FEFF00C50073>>>/Rect[0 0 9 9]>>"
        "<</Subtype/Widget/FT/Btn/T(Agrees)/AS/Yes/Rect[0 20 9 29]>>"
        "<</Subtype/Text/T(Bo)/Contents(Check this)/Rect[0 40 9 49]>>"
    )
    assert text_of(pdf(line("Name:"), annotations=annotations)).splitlines()[1:] == [
        "Name: Alice",
        "[Field City: Ås]",
        "[Field Agrees: checked (Yes)]",
        "[Comment by Bo: Check this]",
    ]


def test_powers_accents_and_broken_words_read_as_they_look(text_of):
    power = "BT /F 12 Tf 72 700 Td (10) Tj /F 8 Tf 4 Ts (6) Tj /F 12 Tf 0 Ts ( cells) Tj ET "
    accent = r"BT /F 12 Tf 72 680 Td [(caf\264) 440 (e)] TJ ET "
    broken = line("an exam-", 660) + line("ple, well-known and well-", 640) + line("known", 620)
    assert text_of(pdf(power + accent + broken)).splitlines()[1:] == [
        "10⁶ cells",
        "café",
        "an example, well-known and well-known",
    ]


def test_a_drawing_that_would_fill_the_memory_is_refused(text_of):
    packed = zlib.compress(b"q " * 140_000).decode("latin-1")
    form = stream(packed, "/Subtype/Form/BBox[0 0 9 9]/Filter/FlateDecode")
    assert "saved states" in text_of(pdf("/X Do", objects=[form]))


FORM = "/Subtype/Form/BBox[0 0 9 9]"


def test_forms_that_repeat_each_other_are_refused(text_of):
    endless = [stream("/X Do /X Do", FORM)]
    doubling = [
        stream("q 0 0 1 1 re W n /X Do Q /X Do", f"{FORM}/Resources<</XObject<</X {n} 0 R>>>>")
        for n in range(6, 36)
    ]
    for forms in [endless, [*doubling, stream("", FORM)]]:
        assert "1024 deeply nested forms" in text_of(pdf("/X Do", objects=forms))


def test_a_form_may_be_drawn_many_times(text_of):
    content = pdf("/X Do " * 1100 + line("Plot"), objects=[stream("0 0 1 1 re W n", FORM)])
    assert text_of(content) == "[Page 1]\nPlot"
