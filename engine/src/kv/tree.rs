//! The reuse tree: finds the blocks that already hold a prefix of a prompt.

use std::collections::HashMap;
use std::sync::Arc;

use super::BlockId;

/// One block's tokens. What came before them is told by the path from the root, never copied.
type Key = Arc<[u32]>;

#[derive(Default)]
pub(super) struct ReuseTree {
    roots: HashMap<Key, BlockId>,
    /// By block. `None` for a block that is not in the tree.
    nodes: Vec<Option<Node>>,
}

struct Node {
    key: Key,
    parent: Option<BlockId>,
    children: HashMap<Key, BlockId>,
}

impl ReuseTree {
    /// The block that holds `tokens` right after `parent`, or at the start of a prompt.
    pub(super) fn child(&self, parent: Option<BlockId>, tokens: &[u32]) -> Option<BlockId> {
        let children = match parent {
            Some(parent) => &self.nodes.get(parent)?.as_ref()?.children,
            None => &self.roots,
        };
        children.get(tokens).copied()
    }

    pub(super) fn contains(&self, block: BlockId) -> bool {
        self.nodes.get(block).is_some_and(Option::is_some)
    }

    pub(super) fn insert(&mut self, parent: Option<BlockId>, tokens: &[u32], block: BlockId) {
        let key = Key::from(tokens);
        self.children_mut(parent).insert(Arc::clone(&key), block);
        if self.nodes.len() <= block {
            self.nodes.resize_with(block + 1, || None);
        }
        self.nodes[block] = Some(Node { key, parent, children: HashMap::new() });
    }

    pub(super) fn remove_leaf(&mut self, block: BlockId) {
        let node = self.nodes[block].take().expect("the block is in the tree");
        assert!(node.children.is_empty(), "only a leaf is evicted");
        self.children_mut(node.parent).remove(&node.key);
    }

    fn children_mut(&mut self, parent: Option<BlockId>) -> &mut HashMap<Key, BlockId> {
        match parent.map(|parent| self.nodes[parent].as_mut()) {
            Some(node) => &mut node.expect("a parent outlives its children").children,
            None => &mut self.roots,
        }
    }
}
