//! One HTML file for the screen and for print.

use std::fmt::Display;

use askama::filters::{Html, escape};

use super::svg;
use crate::report::correlation::Lang;
use crate::report::correlation::document::{Block, Cell, Document, Shape, Table, Tone, runs};
use crate::sys::text::printable;

const STYLE: &str = include_str!("report.css");
/// Should any markup ever get through, it could still run and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn html(document: &Document) -> String {
    let (lang, title, subtitle) = (document.lang, escaped(&document.title), escaped(&document.subtitle));
    let mut out = format!(
        "<!DOCTYPE html>\n<html lang=\"{}\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
         <header>\n<h1>{title}</h1>\n<p>{subtitle}</p>\n</header>\n<nav>\n",
        lang.pick("en", "es"),
    );
    for (number, section) in (1..).zip(&document.sections) {
        out += &format!("<a href=\"#s{number}\">{}</a>\n", escaped(&section.heading));
    }
    out += "</nav>\n<main>\n";
    for (number, section) in (1..).zip(&document.sections) {
        out += &format!("<section id=\"s{number}\">\n<h2><span>{number}</span>{}</h2>\n", escaped(&section.heading));
        out.extend(section.blocks.iter().map(|block| self::block(block, lang) + "\n"));
        out += "</section>\n";
    }
    let credit = lang.pick("Made by", "Generado por");
    out + &format!("</main>\n<footer>{credit} mcp-lab {}</footer>\n</body>\n</html>\n", env!("CARGO_PKG_VERSION"))
}

pub fn escaped(text: &str) -> impl Display {
    let Ok(safe) = escape(printable(text), Html);
    safe
}

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Synchronization => "sync",
        Tone::Request => "request",
        Tone::Response => "response",
        Tone::Notification => "notification",
        Tone::Doubt => "doubt",
        Tone::Faint => "faint",
    }
}

fn block(block: &Block, lang: Lang) -> String {
    let figure = |drawing: String, caption: &str| {
        format!("<figure>\n{drawing}<figcaption>{}</figcaption>\n</figure>", inline(caption))
    };
    match block {
        Block::Paragraph(text) => format!("<p>{}</p>", inline(text)),
        Block::Warning(text) => {
            format!("<p class=\"warning\"><strong>{}</strong> {}</p>", lang.pick("Warning:", "Aviso:"), inline(text))
        }
        Block::List(items) => format!(
            "<ul>\n{}</ul>",
            items.iter().map(|item| format!("<li>{}</li>\n", inline(item))).collect::<String>()
        ),
        Block::Facts(rows) => {
            let rows =
                rows.iter().map(|(name, value)| format!("<dt>{}</dt><dd>{}</dd>\n", inline(name), inline(value)));
            format!("<dl>\n{}</dl>", rows.collect::<String>())
        }
        Block::Table(table) => self::table(table),
        Block::Sequence(diagram) => figure(svg::sequence(diagram, lang), &diagram.caption),
        Block::Waterfall(chart) => figure(svg::waterfall(chart, lang), &chart.caption),
        Block::Listing(caption, json) => {
            format!("<div class=\"listing\"><p>{}</p><pre>{}</pre></div>", inline(caption), escaped(json))
        }
    }
}

fn table(table: &Table) -> String {
    let shape = |shape| match shape {
        Shape::Word => "word",
        Shape::Number => "number",
        Shape::Prose => "prose",
        Shape::Filter => "filter",
    };
    let mut out = String::from("<div class=\"table\"><table>\n<thead><tr>");
    out.extend(
        table
            .columns
            .iter()
            .map(|column| format!("<th class=\"{}\">{}</th>", shape(column.shape), escaped(column.heading))),
    );
    out += "</tr></thead>\n<tbody>\n";
    for row in &table.rows {
        out += "<tr>";
        out.extend(
            row.iter()
                .zip(&table.columns)
                .map(|(cell, column)| format!("<td class=\"{}\">{}</td>", shape(column.shape), self::cell(cell))),
        );
        out += "</tr>\n";
    }
    out + "</tbody></table></div>"
}

fn cell(cell: &Cell) -> String {
    match cell.tone {
        // The filter of a message in many frames would fill a page.
        Tone::Plain if cell.text.starts_with('`') && cell.text.len() > 120 => {
            format!("<small>{}</small>", inline(&cell.text))
        }
        Tone::Plain => inline(&cell.text),
        Tone::Faint => format!("<span class=\"faint\">{}</span>", inline(&cell.text)),
        tone => format!("<span class=\"tag {}\">{}</span>", class(tone), inline(&cell.text)),
    }
}

fn inline(text: &str) -> String {
    let run =
        |(run, is_code)| if is_code { format!("<code>{}</code>", escaped(run)) } else { escaped(run).to_string() };
    runs(text).map(run).collect()
}
