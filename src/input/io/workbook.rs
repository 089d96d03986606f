//! One sheet of an .xlsx workbook, as CSV text.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, Xlsx};
use zip::ZipArchive;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::io::errors::{make_no_rows_error, make_read_error};
use crate::text::format_result_names;

/// Of the file, of its members unpacked, and of the text of its cells.
const MAX_WORKBOOK_BYTES: u64 = 512 << 20;

/// Whether `head` starts a zip archive whose first member belongs to an Office document.
pub(crate) fn is_workbook(head: &[u8]) -> bool {
    const NAME_OFFSET: usize = 30;
    let Some(name) = head.get(NAME_OFFSET..) else {
        return false;
    };
    let prefixes = ["[Content_Types].xml", "_rels/", "docProps/", "xl/"];
    head.starts_with(b"PK\x03\x04")
        && prefixes
            .iter()
            .any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// The CSV text of the sheet `sheet_name`, or else of the only sheet that holds a table.
///
/// Record `n` of the text is row `n` of the sheet. Several tables are refused, because reading one
/// of them would drop the results in the others.
pub(crate) fn convert_workbook(
    reader: impl Read,
    sheet_name: Option<&str>,
) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    reader
        .take(MAX_WORKBOOK_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| make_read_error(&error))?;
    check_unpacked_size(&bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(&bytes[..])).map_err(make_damage_error)?;
    let mut names = Vec::new();
    for sheet in workbook.sheets_metadata() {
        if sheet.typ == SheetType::WorkSheet {
            names.push(sheet.name.clone());
        }
    }
    if let Some(name) = sheet_name {
        if !names.iter().any(|existing| existing == name) {
            return Err(make_selection_error(
                "this workbook has no sheet of that name",
                &names,
            ));
        }
        return read_sheet(&mut workbook, name)?.to_csv();
    }
    let (mut table_names, mut first_table) = (Vec::new(), None);
    for name in names {
        let sheet = read_sheet(&mut workbook, &name)?;
        if sheet.is_table() {
            table_names.push(name);
            first_table.get_or_insert(sheet);
        }
    }
    if table_names.len() > 1 {
        return Err(make_selection_error(
            "this workbook has tables on several sheets",
            &table_names,
        ));
    }
    first_table.ok_or_else(make_no_rows_error)?.to_csv()
}

/// Unpacks every member without keeping it, because the sizes that an archive declares can be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Diagnostic> {
    if bytes.len() as u64 > MAX_WORKBOOK_BYTES {
        return Err(make_size_error());
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(make_damage_error)?;
    let mut total_bytes = 0;
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(make_damage_error)?;
        let mut member = member.take(MAX_WORKBOOK_BYTES + 1 - total_bytes);
        total_bytes += io::copy(&mut member, &mut io::sink()).map_err(make_damage_error)?;
        if total_bytes > MAX_WORKBOOK_BYTES {
            return Err(make_size_error());
        }
    }
    Ok(())
}

/// The cells of a sheet that are not empty, in row-major order.
#[derive(Default)]
struct Sheet {
    text: String,
    cells: Vec<SheetCell>,
}

struct SheetCell {
    row: u32,
    column: u32,
    /// The end of its text in [`Sheet::text`].
    end_offset: u32,
}

fn read_sheet(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<Sheet, Diagnostic> {
    let mut reader = workbook
        .worksheet_cells_reader(name)
        .map_err(make_damage_error)?;
    let mut sheet = Sheet::default();
    while let Some(cell) = reader.next_cell().map_err(make_damage_error)? {
        let start_offset = sheet.text.len();
        append_cell_text(cell.get_value(), &mut sheet.text);
        if sheet.text.len() as u64 > MAX_WORKBOOK_BYTES {
            return Err(make_size_error());
        }
        let (row, column) = cell.get_position();
        if let Some(previous) = sheet.cells.last()
            && (previous.row, previous.column) >= (row, column)
        {
            return Err(make_damage_error("cells out of order"));
        }
        if sheet.text.len() > start_offset {
            let end_offset = sheet.text.len() as u32;
            sheet.cells.push(SheetCell {
                row,
                column,
                end_offset,
            });
        }
    }
    Ok(sheet)
}

fn append_cell_text(value: &DataRef<'_>, text: &mut String) {
    match value {
        DataRef::Empty => {}
        DataRef::SharedString(value) => text.push_str(value),
        DataRef::String(value) | DataRef::DateTimeIso(value) | DataRef::DurationIso(value) => {
            text.push_str(value);
        }
        DataRef::Bool(value) => text.push_str(if *value { "true" } else { "false" }),
        DataRef::Int(value) => text.push_str(&value.to_string()),
        DataRef::Float(value) => text.push_str(&value.to_string()),
        DataRef::Error(error) => text.push_str(&error.to_string()),
        DataRef::DateTime(value) => {
            let (year, month, day, hour, minute, second, _) = value.to_ymd_hms_milli();
            text.push_str(&format!("{year:04}-{month:02}-{day:02}"));
            if (hour, minute, second) != (0, 0, 0) {
                text.push_str(&format!(" {hour:02}:{minute:02}:{second:02}"));
            }
        }
    }
}

impl Sheet {
    fn iter_rows(&self) -> impl Iterator<Item = &[SheetCell]> {
        self.cells.chunk_by(|left, right| left.row == right.row)
    }

    /// Whether at least two rows have at least two cells.
    fn is_table(&self) -> bool {
        self.iter_rows().filter(|row| row.len() > 1).count() > 1
    }

    fn to_csv(&self) -> Result<Vec<u8>, Diagnostic> {
        let first_column = self.cells.iter().map(|cell| cell.column).min().unwrap_or(0);
        let last_column = self.cells.iter().map(|cell| cell.column).max().unwrap_or(0);
        let row_count = self.cells.last().map_or(0, |cell| u64::from(cell.row) + 1);
        if row_count * (u64::from(last_column - first_column) + 1) > MAX_WORKBOOK_BYTES {
            return Err(make_size_error());
        }
        let mut writer = csv::WriterBuilder::new().from_writer(Vec::new());
        let mut cells = self.cells.iter().peekable();
        let mut start_offset = 0;
        for row in 0..row_count as u32 {
            let fields = (first_column..=last_column).map(|column| {
                match cells.next_if(|cell| (cell.row, cell.column) == (row, column)) {
                    Some(cell) => {
                        let range = start_offset..cell.end_offset as usize;
                        start_offset = range.end;
                        &self.text[range]
                    }
                    None => "",
                }
            });
            writer.write_record(fields).map_err(make_damage_error)?;
        }
        writer.into_inner().map_err(make_damage_error)
    }
}

/// The cause is omitted, because it can quote a cell.
fn make_damage_error<E>(_cause: E) -> Diagnostic {
    Diagnostic::new(
        TableCode::DamagedFile,
        "this workbook is damaged, truncated or not .xlsx",
    )
    .with_help("save it again as .xlsx, or save it as CSV")
}

fn make_size_error() -> Diagnostic {
    let message = format!(
        "this workbook unpacks to more than {} MiB",
        MAX_WORKBOOK_BYTES >> 20
    );
    Diagnostic::new(TableCode::FileTooLarge, message).with_help("save the sheet as CSV")
}

fn make_selection_error(message: &str, names: &[String]) -> Diagnostic {
    Diagnostic::new(TableCode::AmbiguousSheet, message).with_help(format!(
        "append `#` and a sheet's name to the path, as in `results.xlsx#Sheet1`; it has {}",
        format_result_names(names, 8)
    ))
}
