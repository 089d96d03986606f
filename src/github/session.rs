//! What every request about the current job needs.

use super::client::ApiClient;
use super::event::{Base, Checkout, Context};
use super::settings::Settings;

#[derive(Clone, Copy)]
pub(super) struct Session<'a> {
    pub(super) client: &'a ApiClient,
    pub(super) context: &'a Context,
    /// `None` where the event names no branch.
    pub(super) base: Option<&'a Base>,
    pub(super) checkout: &'a Checkout,
    pub(super) settings: &'a Settings,
}
