//! Extracts a downloaded artifact, within limits.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::error::{ArtifactError, Corruption};

const MAX_FILE_COUNT: usize = 10_000;

/// Writes the artifact's files under `directory`, and returns their paths in sorted order.
pub(super) fn extract_artifact(
    mut file: impl Read + Seek,
    artifact_name: &str,
    directory: &Path,
    max_bytes: u64,
) -> Result<Vec<PathBuf>, ArtifactError> {
    let mut extractor = Extractor {
        directory,
        max_bytes,
        written_bytes: 0,
        paths: Vec::new(),
    };
    let mut magic = Vec::new();
    file.by_ref().take(4).read_to_end(&mut magic)?;
    if matches!(&magic[..], b"PK\x03\x04" | b"PK\x05\x06") {
        let mut archive = ZipArchive::new(&mut file).map_err(|_| Corruption::InvalidZip)?;
        if !is_inspect_log(&archive) {
            extractor.extract_entries(&mut archive)?;
            extractor.paths.sort();
            return Ok(extractor.paths);
        }
    }
    // A single file can be uploaded without an archive, and the artifact then has that file's name.
    file.rewind()?;
    let file_name = Path::new(artifact_name)
        .file_name()
        .unwrap_or("baseline".as_ref());
    extractor.write_file(Path::new(file_name), &mut file)?;
    Ok(extractor.paths)
}

/// An Inspect log is itself a zip file, and must be read as one file.
fn is_inspect_log(archive: &ZipArchive<impl Read + Seek>) -> bool {
    ["header.json", "_journal/start.json"]
        .iter()
        .any(|name| archive.index_for_name(name).is_some())
}

struct Extractor<'a> {
    directory: &'a Path,
    max_bytes: u64,
    written_bytes: u64,
    paths: Vec<PathBuf>,
}

impl Extractor<'_> {
    fn extract_entries(
        &mut self,
        archive: &mut ZipArchive<impl Read + Seek>,
    ) -> Result<(), ArtifactError> {
        if archive.len() > MAX_FILE_COUNT {
            return Err(Corruption::TooManyFiles.into());
        }
        for index in 0..archive.len() {
            let mut entry = archive
                .by_index(index)
                .map_err(|_| Corruption::UnreadableEntry)?;
            if entry.is_dir() {
                continue;
            }
            match entry.enclosed_name() {
                Some(path) if !entry.is_symlink() => self.write_file(&path, &mut entry)?,
                _ => return Err(Corruption::PathOutsideArchive.into()),
            }
        }
        if self.paths.is_empty() {
            return Err(Corruption::NoFiles.into());
        }
        Ok(())
    }

    /// Counts the decompressed bytes, since the sizes in a zip's headers are not verified.
    fn write_file(
        &mut self,
        relative_path: &Path,
        content: &mut dyn Read,
    ) -> Result<(), ArtifactError> {
        let path = self.directory.join(relative_path);
        fs::create_dir_all(path.parent().unwrap_or(self.directory))?;
        let mut output = File::create_new(&path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => ArtifactError::Corrupt(Corruption::DuplicatePath),
            kind => ArtifactError::Storage(kind),
        })?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            let byte_count = content
                .read(&mut buffer)
                .map_err(|_| Corruption::UnreadableEntry)?;
            if byte_count == 0 {
                break;
            }
            self.written_bytes += byte_count as u64;
            if self.written_bytes > self.max_bytes {
                return Err(ArtifactError::TooLarge {
                    max_bytes: self.max_bytes,
                });
            }
            output.write_all(&buffer[..byte_count])?;
        }
        self.paths.push(path);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use zip::write::SimpleFileOptions;

    use super::*;

    fn build_zip(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, content) in files {
            writer
                .start_file(*name, SimpleFileOptions::default())
                .unwrap();
            writer.write_all(content).unwrap();
        }
        writer.finish().unwrap().into_inner()
    }

    fn extract_paths(bytes: &[u8]) -> Result<Vec<PathBuf>, ArtifactError> {
        let directory = tempfile::tempdir().unwrap();
        let paths = extract_artifact(Cursor::new(bytes), "run.eval", directory.path(), 1000)?;
        Ok(paths
            .iter()
            .map(|path| path.strip_prefix(directory.path()).unwrap().to_owned())
            .collect())
    }

    #[test]
    fn zip_is_extracted_and_single_file_is_copied() {
        let archive = build_zip(&[("b/2.csv", b"2"), ("1.csv", b"1")]);
        assert_eq!(
            extract_paths(&archive).unwrap(),
            [Path::new("1.csv"), Path::new("b/2.csv")]
        );
        assert_eq!(
            extract_paths(b"case_id,passed\n").unwrap(),
            [Path::new("run.eval")]
        );
        let inspect_log = build_zip(&[("header.json", b"{}"), ("samples/1.json", b"{}")]);
        assert_eq!(
            extract_paths(&inspect_log).unwrap(),
            [Path::new("run.eval")]
        );
    }

    #[test]
    fn size_limit_applies_to_total_extracted_bytes() {
        let at_limit = build_zip(&[("a", &[0; 500]), ("b", &[0; 500])]);
        assert_eq!(extract_paths(&at_limit).unwrap().len(), 2);
        let over_limit = build_zip(&[("a", &[0; 500]), ("b", &[0; 501])]);
        assert_eq!(
            extract_paths(&over_limit),
            Err(ArtifactError::TooLarge { max_bytes: 1000 })
        );
    }

    #[test]
    fn path_outside_the_directory_is_rejected() {
        let archive = build_zip(&[("../a.csv", b"1")]);
        assert_eq!(
            extract_paths(&archive),
            Err(Corruption::PathOutsideArchive.into())
        );
    }

    #[test]
    fn corrupt_archive_is_rejected() {
        let mut archive = build_zip(&[("a.csv", b"case_id,criterion,passed\n")]);
        assert_eq!(
            extract_paths(&archive[..archive.len() - 30]),
            Err(Corruption::InvalidZip.into())
        );
        archive[45] ^= 1;
        assert_eq!(
            extract_paths(&archive),
            Err(Corruption::UnreadableEntry.into())
        );
        assert_eq!(
            extract_paths(&build_zip(&[])),
            Err(Corruption::NoFiles.into())
        );
    }
}
