//! Splits what a judge was given into the blocks that a labeller reads.

use serde::Serialize;

use crate::run::{Transcript, Turn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Rubric,
    Context,
    ExpectedAnswer,
    /// A message before the answer.
    Turn,
    /// A tool call before the answer.
    EarlierToolCall,
    Answer,
    /// A tool call that is part of the answer.
    ToolCall,
}

#[derive(Clone, Debug, Serialize)]
pub struct Block {
    pub kind: BlockKind,
    pub heading: String,
    pub text: String,
}

impl Block {
    fn new(kind: BlockKind, heading: &str, text: &str) -> Self {
        Self {
            kind,
            heading: heading.to_owned(),
            text: text.to_owned(),
        }
    }
}

/// The blocks of `transcript` in reading order. They never include a verdict or a grader's reason.
///
/// Only the checks of `source_metrics` are included, or every check if that is `None`.
pub(super) fn build_blocks(
    transcript: &Transcript,
    source_metrics: Option<&[String]>,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    for check in &transcript.checks {
        let is_source = source_metrics.is_none_or(|metrics| metrics.contains(&check.metric));
        if is_source && !check.requirement.is_empty() {
            let heading = format!("Requirement: {}", check.name);
            blocks.push(Block::new(BlockKind::Rubric, &heading, &check.requirement));
        }
    }
    for passage in &transcript.context {
        blocks.push(Block::new(BlockKind::Context, "Context", passage));
    }
    if !transcript.expected_answer.is_empty() {
        blocks.push(Block::new(
            BlockKind::ExpectedAnswer,
            "Expected answer",
            &transcript.expected_answer,
        ));
    }
    match transcript.turns.split_last() {
        Some((answer, earlier_turns)) if answer.role == "assistant" => {
            for turn in earlier_turns {
                push_turn(&mut blocks, turn);
            }
            push_answer(&mut blocks, &answer.text, &answer.tool_calls);
        }
        Some(_) => {
            for turn in &transcript.turns {
                push_turn(&mut blocks, turn);
            }
            push_answer(&mut blocks, &transcript.answer, &[]);
        }
        None if transcript.prompt.is_empty() && transcript.answer.is_empty() => {}
        None => {
            if !transcript.prompt.is_empty() {
                blocks.push(Block::new(BlockKind::Turn, "Prompt", &transcript.prompt));
            }
            push_answer(&mut blocks, &transcript.answer, &[]);
        }
    }
    blocks
}

fn push_turn(blocks: &mut Vec<Block>, turn: &Turn) {
    if !turn.text.is_empty() || turn.tool_calls.is_empty() {
        blocks.push(Block::new(BlockKind::Turn, &turn.role, &turn.text));
    }
    for tool_call in &turn.tool_calls {
        blocks.push(Block::new(
            BlockKind::EarlierToolCall,
            "Tool call",
            tool_call,
        ));
    }
}

fn push_answer(blocks: &mut Vec<Block>, text: &str, tool_calls: &[String]) {
    if !text.is_empty() || tool_calls.is_empty() {
        blocks.push(Block::new(BlockKind::Answer, "Answer", text));
    }
    for tool_call in tool_calls {
        blocks.push(Block::new(
            BlockKind::ToolCall,
            "Answer: tool call",
            tool_call,
        ));
    }
}
