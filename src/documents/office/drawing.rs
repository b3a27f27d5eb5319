//! Pictures, charts and diagrams, which Word and PowerPoint store alike.

use std::collections::BTreeMap;

use super::markdown::{self, LeftOut};
use super::package::{Package, Relationships};
use super::xml::Element;
use crate::model::Result;

/// What can be told of a picture or a frame that holds a chart, a diagram or another file.
pub(super) fn describe(
    frame: &Element,
    package: &mut Package<'_>,
    links: &Relationships,
    left_out: &mut LeftOut,
) -> Result<String> {
    let mut part = |element: &str, id: &str| {
        let name = frame.find(element).and_then(|element| links.target(element.prefixed(id)));
        name.map(|name| package.part(name)).transpose().map(Option::flatten)
    };
    if let Some(part) = part("chart", "id")? {
        let data = chart_data(&part)?;
        if data.is_empty() {
            left_out.add("the data of charts");
        }
        let title = part.find("chart").and_then(|chart| chart.child("title"));
        return Ok(labelled("Chart", &title.map(words).unwrap_or_default()) + &data);
    }
    if let Some(diagram) = part("relIds", "dm")? {
        let boxes = diagram.descendants().filter(|element| element.name == "pt").map(words);
        let boxes: Vec<_> = boxes.filter(|text| !text.is_empty()).collect();
        return Ok(labelled("Diagram", &boxes.join("; ")));
    }
    let has = |names: &[&str]| frame.descendants().any(|e| names.contains(&e.name.as_str()));
    let (label, what) = match () {
        () if has(&["OLEObject", "oleObj"]) => ("Embedded object", "embedded objects"),
        () if has(&["videoFile", "audioFile"]) => ("Recording", "recordings"),
        () if has(&["blip", "imagedata"]) => ("Image", "images"),
        () => return Ok(String::new()),
    };
    left_out.add(what);
    let description = frame.descendants().find_map(|e| e.attribute("descr").or(e.attribute("alt")));
    Ok(labelled(label, description.unwrap_or_default()))
}

fn labelled(label: &str, text: &str) -> String {
    match text.split_whitespace().collect::<Vec<_>>().join(" ") {
        text if text.is_empty() => format!("[{label}]"),
        text => format!("[{label}: {text}]"),
    }
}

/// The paragraphs inside `element`, on one line.
pub(super) fn words(element: &Element) -> String {
    let paragraphs = element.descendants().filter(|element| element.name == "p").map(|p| {
        p.descendants().filter(|run| run.name == "t").map(Element::text).collect::<String>()
    });
    paragraphs.collect::<Vec<_>>().join(" ").trim().to_owned()
}

/// The values that a chart keeps a copy of, as a table with a row for each value.
fn chart_data(chart: &Element) -> Result<String> {
    let points = |series: &Element, names: [&str; 2]| -> BTreeMap<_, _> {
        let values = names.into_iter().filter_map(|name| series.child(name));
        let points = values.flat_map(Element::descendants).filter(|point| point.name == "pt");
        points.map(|point| (point.number("idx"), point.text().trim().to_owned())).collect()
    };
    let mut rows = vec![["Series", "Category", "Value"].map(str::to_owned).to_vec()];
    for series in chart.descendants().filter(|element| element.name == "ser") {
        let name = series.child("tx").and_then(|name| name.find("v")).map(Element::text);
        let name: String = name.unwrap_or_default().chars().take(200).collect();
        let mut categories = points(series, ["cat", "xVal"]);
        for (index, value) in points(series, ["val", "yVal"]) {
            rows.push(vec![name.clone(), categories.remove(&index).unwrap_or_default(), value]);
        }
    }
    Ok(if rows.len() == 1 { String::new() } else { format!("\n\n{}\n", markdown::table(rows)?) })
}
