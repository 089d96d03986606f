//! Downloads an artifact from the storage host that GitHub redirects to.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

use http::{Method, StatusCode, header};
use sha2::{Digest, Sha256};

use super::error::{ArtifactError, Corruption};
use super::search::Artifact;
use crate::github::client::{ApiClient, ApiError, build_http_client};

const MAX_DOWNLOAD_BYTES: u64 = 1 << 30;
/// The deadline of a download, in request timeouts. One timeout also applies between two chunks.
const TIMEOUTS_PER_DOWNLOAD: u32 = 30;

/// Returns an unnamed temporary file in `directory`, positioned at its start.
pub(super) fn download_artifact(
    client: &ApiClient,
    artifact: &Artifact,
    directory: &Path,
) -> Result<File, ArtifactError> {
    if artifact.is_expired {
        return Err(ArtifactError::Expired);
    }
    if artifact.size_in_bytes > MAX_DOWNLOAD_BYTES {
        return Err(ArtifactError::TooLarge {
            max_bytes: MAX_DOWNLOAD_BYTES,
        });
    }
    // This client never has the token, so no redirect can disclose it.
    let storage_client = build_http_client(
        reqwest::Client::builder()
            .user_agent("oloproof")
            .https_only(client.is_https())
            .referer(false)
            .read_timeout(client.get_request_timeout())
            .timeout(client.get_request_timeout() * TIMEOUTS_PER_DOWNLOAD),
    )?;
    client.reset_deadline();
    // A download URL is valid for one minute, so each attempt requests a new one.
    let result = client.retry_request(|| {
        let url = fetch_download_url(client, artifact)?;
        client.block_on(async {
            // Only an API error is retried. Any other result ends the loop.
            match save_response(storage_client.get(url), artifact, directory).await {
                Err(ArtifactError::Api(error)) => Err(error),
                result => Ok(result),
            }
        })
    });
    match result {
        Err(error) if error.has_status(StatusCode::GONE) => Err(ArtifactError::Expired),
        result => result?,
    }
}

fn fetch_download_url(client: &ApiClient, artifact: &Artifact) -> Result<String, ApiError> {
    let path = format!("actions/artifacts/{}/zip", artifact.id);
    let response = client.send_once(&Method::GET, &path, None)?;
    match response
        .headers()
        .get(header::LOCATION)
        .map(|value| value.to_str())
    {
        Some(Ok(url)) => Ok(url.to_owned()),
        _ => Err(ApiError::Protocol(
            "GitHub's response has no `Location` header".to_owned(),
        )),
    }
}

async fn save_response(
    request: reqwest::RequestBuilder,
    artifact: &Artifact,
    directory: &Path,
) -> Result<File, ArtifactError> {
    let mut response = request.send().await.map_err(make_transport_error)?;
    if !response.status().is_success() {
        let cause = format!("its storage host responded with {}", response.status());
        return Err(ApiError::Transport(cause).into());
    }
    let mut file = tempfile::tempfile_in(directory)?;
    let mut hasher = Sha256::new();
    let mut byte_count = 0;
    while let Some(chunk) = response.chunk().await.map_err(make_transport_error)? {
        byte_count += chunk.len() as u64;
        if byte_count > MAX_DOWNLOAD_BYTES {
            return Err(ArtifactError::TooLarge {
                max_bytes: MAX_DOWNLOAD_BYTES,
            });
        }
        hasher.update(&chunk);
        file.write_all(&chunk)?;
    }
    if let Some(digest) = &artifact.digest
        && let Some(expected) = digest.strip_prefix("sha256:")
        && !expected.eq_ignore_ascii_case(&hex::encode(hasher.finalize()))
    {
        return Err(Corruption::DigestMismatch.into());
    }
    file.rewind()?;
    Ok(file)
}

fn make_transport_error(error: reqwest::Error) -> ApiError {
    ApiError::from_transport(&error.without_url())
}
