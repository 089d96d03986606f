//! The only reader of [`Approvals`].

use indexmap::IndexSet;

use crate::decision::ReviewItem;
use crate::gate::request::Approvals;

/// Sorts the items that need approval into approved and pending ones.
pub(crate) struct ReviewLog<'a> {
    approvals: Approvals<'a>,
    pub(crate) approved_items: IndexSet<ReviewItem>,
    pub(crate) pending_items: IndexSet<ReviewItem>,
}

impl<'a> ReviewLog<'a> {
    pub(crate) fn new(approvals: Approvals<'a>) -> Self {
        Self {
            approvals,
            approved_items: IndexSet::new(),
            pending_items: IndexSet::new(),
        }
    }

    /// Records `item`, and returns whether it is approved.
    pub(crate) fn request_approval(&mut self, item: ReviewItem) -> bool {
        let is_approved = self.approvals.is_covering(&item);
        if is_approved {
            self.approved_items.insert(item);
        } else {
            self.pending_items.insert(item);
        }
        is_approved
    }
}
