//! A transcript is a tree: each record names its parent. Rewinding, or editing a prompt, starts a new
//! branch and leaves the old one in the file. Only the branch of the last prompt stands.

use std::collections::HashSet;

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Parent {
    /// The record does not say.
    Unknown,
    /// It opens the conversation.
    Nothing,
    Record(i64),
}

#[derive(Default)]
pub struct Chain {
    /// Each record's mark and parent, and whether it is a prompt, in the file's order.
    links: Vec<(i64, Parent, bool)>,
}

impl Chain {
    pub fn add(&mut self, mark: i64, parent: Parent, is_prompt: bool) {
        self.links.push((mark, parent, is_prompt));
    }

    /// The record outside this chain that its first prompt descends from.
    pub fn entry(&self) -> Option<Parent> {
        let parents: HashMap<_, _> = self.links.iter().map(|(mark, parent, _)| (*mark, *parent)).collect();
        let first = self.links.iter().find(|(.., is_prompt)| *is_prompt)?.1;
        std::iter::successors(Some(first), |parent| parents.get(&parent.mark()?).copied())
            .take(parents.len() + 1)
            .last()
    }

    /// Whether a record that follows `parent` goes on from this chain's last prompt.
    pub fn is_continued_by(&self, parent: Parent) -> bool {
        let last = self.links.iter().rposition(|(.., is_prompt)| *is_prompt).unwrap_or(0);
        parent == Parent::Unknown || self.links[last..].iter().any(|(mark, ..)| parent == Parent::Record(*mark))
    }

    /// The prompts that branch off the last one's ancestry, with all that followed them. Where a
    /// link is missing nothing can be known, and the records stand.
    pub fn rewound(&self) -> HashSet<i64> {
        let Some(last) = self.links.iter().rposition(|(.., is_prompt)| *is_prompt) else { return HashSet::new() };
        let parents: HashMap<_, _> = self.links.iter().map(|(mark, parent, _)| (*mark, *parent)).collect();
        let (mut standing, mut root) = (HashSet::new(), Parent::Record(self.links[last].0));
        while let Parent::Record(mark) = root
            && standing.insert(mark)
        {
            root = parents.get(&mark).copied().unwrap_or(Parent::Unknown);
        }
        let has_child: HashSet<_> = parents.values().filter_map(|parent| parent.mark()).collect();
        // Parallel tool calls branch off too, so a side branch is rewound only from its first prompt on.
        let (mut aside, mut rewound) = (HashSet::new(), HashSet::new());
        for (mark, parent, is_prompt) in self.links[..last].iter().filter(|(mark, ..)| !standing.contains(mark)) {
            let branches_off = match parent {
                Parent::Record(parent) => standing.contains(parent) || aside.contains(parent),
                Parent::Nothing => root == Parent::Nothing && has_child.contains(mark),
                Parent::Unknown => false,
            };
            if branches_off {
                aside.insert(*mark);
                if *is_prompt || parent.mark().is_some_and(|parent| rewound.contains(&parent)) {
                    rewound.insert(*mark);
                }
            }
        }
        rewound
    }
}

impl Parent {
    fn mark(self) -> Option<i64> {
        if let Self::Record(mark) = self { Some(mark) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each link is a mark and its parent's, where 0 is none. Odd marks are prompts.
    fn rewound(links: &[(i64, i64)]) -> Vec<i64> {
        let mut chain = Chain::default();
        for (mark, parent) in links {
            chain.add(*mark, if *parent == 0 { Parent::Nothing } else { Parent::Record(*parent) }, mark % 2 == 1);
        }
        let mut marks = Vec::from_iter(chain.rewound());
        marks.sort_unstable();
        marks
    }

    #[test]
    fn only_a_branch_that_a_prompt_left_behind_is_rewound() {
        assert_eq!(rewound(&[(1, 0), (2, 1), (3, 2), (4, 3), (5, 2), (6, 5)]), [3, 4]);
        assert_eq!(rewound(&[(1, 0), (2, 1), (3, 0), (4, 3)]), [1, 2], "the first prompt was edited");
        assert_eq!(rewound(&[(1, 0), (2, 1), (4, 2), (6, 2), (3, 6)]), [0; 0], "parallel tool calls");
        assert_eq!(rewound(&[(1, 0), (2, 1), (3, 90), (4, 3)]), [0; 0], "a missing link");
        assert_eq!(rewound(&[(1, 0), (2, 0), (3, 0)]), [0; 0], "no links at all");
        assert_eq!(rewound(&[(1, 3), (3, 1)]), [0; 0], "a loop");
    }
}
