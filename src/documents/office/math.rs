//! Office's equations, written as LaTeX.

use super::xml::Element;

/// An `oMath` element between dollar signs.
pub(super) fn equation(math: &Element) -> String {
    format!("${}$", latex(math).trim())
}

fn latex(element: &Element) -> String {
    let part = |name: &str| element.child(name).map(latex).unwrap_or_default();
    let parts =
        |name: &str, between: &str| element.all(name).map(latex).collect::<Vec<_>>().join(between);
    let script = |sign: char, name: &str| match part(name) {
        text if text.is_empty() => text,
        text => format!("{sign}{{{text}}}"),
    };
    let scripts = || script('_', "sub") + &script('^', "sup");
    let properties = element.elements().find(|child| child.name.ends_with("Pr"));
    let setting = |name, usual| properties.and_then(|p| p.value_of(name)).unwrap_or(usual);
    let command = |name: &str| format!("\\{name}{{{}}}", part("e"));
    match element.name.as_str() {
        "t" => element.text(),
        "del" => String::new(),
        "f" if setting("type", "") == "noBar" => {
            format!("{{{} \\atop {}}}", part("num"), part("den"))
        }
        "f" => format!("\\frac{{{}}}{{{}}}", part("num"), part("den")),
        "sSup" | "sSub" | "sSubSup" => match part("e") {
            base if base.chars().count() == 1 => base + &scripts(),
            base => format!("{{{base}}}{}", scripts()),
        },
        "sPre" => format!("{{}}{}{}", scripts(), part("e")),
        "rad" => match part("deg") {
            degree if degree.is_empty() => command("sqrt"),
            degree => command(&format!("sqrt[{degree}]")),
        },
        "nary" => format!("{}{} {}", setting("chr", "∫"), scripts(), part("e")),
        "d" => {
            // It is one character. A long text, repeated between the parts, would fill the memory.
            let separator = setting("sepChr", "|");
            let inside = parts("e", &separator[..separator.ceil_char_boundary(1)]);
            format!("{}{inside}{}", setting("begChr", "("), setting("endChr", ")"))
        }
        "func" => format!("{} {}", part("fName"), part("e")),
        "limLow" => part("e") + &script('_', "lim"),
        "limUpp" => part("e") + &script('^', "lim"),
        "acc" => command(match setting("chr", "\u{302}") {
            "\u{303}" => "tilde",
            "\u{304}" | "\u{305}" => "bar",
            "\u{307}" => "dot",
            "\u{308}" => "ddot",
            "\u{20d7}" => "vec",
            "\u{302}" => "hat",
            other => return part("e") + other,
        }),
        "bar" if setting("pos", "bot") == "top" => command("overline"),
        "bar" => command("underline"),
        "m" => format!("\\begin{{matrix}}{}\\end{{matrix}}", parts("mr", " \\\\ ")),
        "mr" => parts("e", " & "),
        "eqArr" => parts("e", " \\\\ "),
        _ => element.elements().map(latex).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::documents::office::xml;

    #[test]
    fn only_one_character_separates_the_parts_in_brackets() {
        for (separator, expected) in [("∣∣∣", "$(a∣b)$"), (";", "$(a;b)$"), ("", "$(ab)$")]
        {
            let parts = "<e><t>a</t></e><e><t>b</t></e>";
            let math = format!("<d><dPr><sepChr val='{separator}'/></dPr>{parts}</d>");
            let mut written = String::new();
            let write = |_: &[Element], element: Element| {
                written = equation(&element);
                Ok(())
            };
            xml::each(math.as_bytes(), "equation", |_, _| true, write).unwrap();
            assert_eq!(written, expected);
        }
    }
}
