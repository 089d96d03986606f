//! Formats a diagnostic in the style of a compiler.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::diagnostic::Diagnostic;
use crate::text::escape_controls;

/// The result has ANSI colours, which `anstream` strips where the stream does not support them.
pub fn render_diagnostic(diagnostic: &Diagnostic) -> String {
    let title = Level::ERROR
        .primary_title(escape_controls(&diagnostic.message))
        .id(diagnostic.code.as_str());
    let mut group = Group::with_title(title);
    if let Some(location) = &diagnostic.location {
        group = match &location.excerpt {
            Some(excerpt) => {
                let start = escape_source(&excerpt.text[..excerpt.start]).len();
                let end = escape_source(&excerpt.text[..excerpt.end]).len();
                let source = escape_source(&excerpt.text);
                // A space inserted after `##` can shift an offset into a character.
                let span = source.floor_char_boundary(start)..source.ceil_char_boundary(end);
                let snippet = Snippet::source(source)
                    .line_start(location.line.unwrap_or(1) as usize)
                    .path(escape_controls(&location.path));
                group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
            }
            None => group.element(Origin::path(escape_controls(&location.to_string()))),
        };
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Level::HELP.message(escape_controls(help)));
    }
    Renderer::styled().render(&[group]) + "\n\n"
}

fn escape_source(source: &str) -> String {
    escape_controls(&source.replace('\t', " "))
}
