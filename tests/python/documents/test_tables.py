"""Workbooks and delimited texts."""

import io
import struct

import xlwt

from support.documents import archive, links, open_document, xlsx


def table(page):
    return [page["columns"], *page["rows"]]


def test_a_formula_without_a_value_is_shown_as_such(astro):
    content = xlsx({"S": [["n", "total"], [2, "=A2*2"], ["=SUM(A2:A2)"]]})
    assert astro("read_table", content)["rows"] == [
        [2, "=A2*2 (never calculated)"],
        ["=SUM(A2:A2) (never calculated)", None],
    ]


def test_formats_that_change_meaning_are_shown(astro):
    rows = [["rate", "zip", "sum", "k"], [(0.15, 0), (501, 1), (1234.5, 2), (12000, 3)]]
    content = xlsx({"S": rows}, formats=["0%", "00000", "#,##0.0", "0,"])
    page = astro("read_table", content)
    assert page["rows"] == [[0.15, 501, 1234.5, 12000]]
    assert page["shown"] == [["15%", "00501", None, "12"]]
    assert "| 2 | 15% (0.15) | 00501 (501) | 1234.5 |" in astro("read_file", content)["text"]


def test_merged_cells_reach_the_rows_that_they_cover(astro):
    rows = [["region", "units"], ["East", 1], [None, 2], ["West", 3]]
    page = astro("read_table", xlsx({"S": rows}, merged=["A2:A3"]))
    assert page["rows"] == rows[1:]
    assert page["shown"] == [["East (merged A2:A3)", None]] * 2 + [None]


def test_an_answer_names_its_sheet_and_the_others(astro):
    sheets = {name: [["of"], [name]] for name in ["Lookup", "Data", "More"]}
    content = xlsx(sheets, hidden=["Lookup"])
    page = astro("read_table", content)
    assert (page["sheet"], page["rows"]) == ("Data", [["Data"]])
    assert (page["otherSheets"], page["hiddenSheets"]) == (["More"], ["Lookup"])
    assert astro("read_table", content, sheet="Lookup")["hidden"]


def test_labels_above_the_header_are_no_header_unless_asked(astro):
    rows = [["Exported by:", "Ann"], ["Period:", "March"], ["name", "city", "amount"]]
    content = xlsx({"S": [*rows, ["Bob", "Oslo", 5], ["Cy", "Rome", 6]]})
    page = astro("read_table", content)
    assert (page["columns"], page["headerRow"]) == (rows[2], 3)
    assert page["preamble"] == ["Exported by: | Ann", "Period: | March"]
    assert astro("read_table", content, headerRow=2)["columns"] == rows[1]
    bare = astro("read_table", content, headerRow=0)
    assert (bare["columns"], len(bare["rows"])) == (["A", "B", "C"], 5)
    assert "row 9 is empty" in astro("read_table", content, headerRow=9)


def test_a_workbook_is_found_through_its_relationships(astro):
    content = xlsx({"S": [["a", "b"], [1, 2]]}, main="book.xml")
    assert table(astro("read_table", content)) == [["a", "b"], [1, 2]]


def xls():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Old")
    for row, column, value in [(0, 0, "a"), (0, 1, "b"), (1, 0, 0.15), (1, 1, "é")]:
        sheet.write(row, column, value)
    book.save(file)
    return file.getvalue()


def xlsb():
    def record(kind, body=b""):
        head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*head, len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<II", column, 0)
        if isinstance(value, str):
            return record(6, place + text(value))
        return record(5, place + struct.pack("<d", value))

    listed = record(156, struct.pack("<II", 0, 1) + text("r1") + text("Old"))
    rows = b"".join(
        record(0, struct.pack("<I", n) + bytes(21)) + cell(0, a) + cell(1, b)
        for n, (a, b) in enumerate([("a", "b"), (0.15, "é")])
    )
    size = record(148, struct.pack("<4I", 0, 1, 0, 1))
    sheet = record(129) + size + record(145) + rows + record(146) + record(130)
    return archive(
        {
            "_rels/.rels": links(("officeDocument", "xl/workbook.bin")),
            "xl/workbook.bin": record(131) + record(143) + listed + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": links(("worksheet", "worksheets/1.bin")),
            "xl/worksheets/1.bin": sheet,
        }
    )


def ods(*rows):
    rows = "".join(f"<table:table-row {row}</table:table-row>" for row in rows)
    return open_document("spreadsheet", f'<table:table table:name="Old">{rows}</table:table>')


def ods_cell(text, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def test_other_kinds_of_workbooks_are_read(astro):
    rate = ods_cell("15%", 'office:value-type="percentage" office:value="0.15"')
    open_sheet = ods(">" + ods_cell("a") + ods_cell("b"), ">" + rate + ods_cell("é"))
    for kind, content in {"xls": xls(), "xlsb": xlsb(), "ods": open_sheet}.items():
        assert astro("inspect_file", content)["kind"] == kind
        page = astro("read_table", content)
        assert (page["sheet"], table(page)) == ("Old", [["a", "b"], [0.15, "é"]])
        if kind == "ods":
            assert page["shown"] == [["15%", None]]
        else:
            assert "formats are not read" in page["notes"][0]


def test_what_cannot_be_read_is_named(astro):
    def with_stream(name):
        def entry(name):
            stored = f"{name}\0".encode("utf-16-le")
            return stored.ljust(64, b"\0") + struct.pack("<H", len(stored))

        return xls().replace(entry("Workbook"), entry(name))

    repeated = ods_cell("x", 'office:value-type="string" table:number-columns-repeated="9000"')
    for content, cause in [
        (
            bytes.fromhex("d0cf11e0a1b11ae1").ljust(512, b"\0"),
            "XLS, DOC or PPT) or one with a password",
        ),
        (with_stream("EncryptedPackage"), "needs a password"),
        (with_stream("WordDocument"), "(DOC) are not supported"),
        (open_document("spreadsheet", manifest="<manifest:encryption-data/>"), "needs a password"),
        (open_document("text"), "(ODT) are not supported"),
        (b"<html><body><table>\n<tr><td>a,b</td></tr>\n</table></body></html>", "is HTML"),
        (ods(f'table:number-rows-repeated="9000">{repeated}'), "8000000 cells"),
    ]:
        assert cause in astro("read_table", content)


def test_a_text_states_its_separator_and_header(astro):
    units = "Weight, kg;Price, EUR\n1,5;2,50\n3,5;4,75\n"
    page = astro("read_table", units)
    assert (page["columns"], page["separator"]) == (["Weight, kg", "Price, EUR"], ";")
    assert "',' fits too" in page["notes"][0]
    assert astro("read_table", units, separator=",")["rows"][0] == ["1", "5;2", "50"]

    short = astro("read_table", "name,,\nAnn,1,2\nBob,3,4\n")
    assert (short["columns"], short["headerRow"], len(short["rows"])) == (["name", "", ""], 1, 2)
    for ending in ["\n", "\r\n", "\r"]:
        titled = 'Sales\n\n"the\nname",2023,2024\nAnn,1,2\nBob,3,4\n'.replace("\n", ending)
        assert astro("read_table", titled)["headerRow"] == 3
        assert astro("read_table", titled, headerRow=5)["columns"] == ["Ann", "1", "2"]


def test_quotes_after_a_space_protect_a_separator(astro):
    content = "name, address, age\n" + 'Ann, "1 Main St, ""Oslo""", 30\n' * 3000
    for offset in [0, 2999]:
        page = astro("read_table", content, offset=offset, limit=1)
        assert table(page) == [["name", "address", "age"], ["Ann", '1 Main St, "Oslo"', "30"]]


def test_rows_that_may_not_be_data_are_kept_and_named(astro):
    head, body = "item,weight\n", "tea,2\nrice,3\n"
    assert "notes" not in astro("read_table", head + body)
    for content, cause in [
        (f"{head}{body}Total:,5\n", "a total"),
        (f"{head},kg\n{body}", "units"),
        (f"{head}name,net\n{body}", "rest of the header"),
        (f"```csv\n{head}{body}```\n", "code fence"),
    ]:
        page = astro("read_table", content)
        assert (page["columns"], len(page["rows"])) == (["item", "weight"], 3)
        [note] = page["notes"]
        assert cause in note
