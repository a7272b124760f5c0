//! Every weight and threshold of a search. `docs/benchmarks.md` says what they were measured on.
//! What a hook says unasked is weighed in `recall/weights.rs`.

/// BM25's saturation of repeats, and how much a passage's length counts.
pub mod bm25 {
    pub const K1: f32 = 1.2;
    pub const B: f32 = 0.6;
    /// A small group cannot show which words are rare, so rarity is judged as if it also held this
    /// many other passages, in which everyday words have this share and no other word occurs.
    pub const IMAGINED_PASSAGES: f32 = 200.0;
    pub const EVERYDAY_SHARE: f32 = 0.15;
}

/// What a keyword match adds to a passage's score, where the best match in scope is 1.
pub mod keywords {
    pub const OWN: f32 = 3.8;
    pub const PREVIOUS: f32 = 0.7;
    /// An answer inherits from the question before it.
    pub const PREVIOUS_QUESTION: f32 = 2.6;
    pub const NEXT: f32 = 0.8;
    pub const TWO_BACK: f32 = 1.4;
    pub const TWO_AHEAD: f32 = 0.7;
    pub const EPISODE: f32 = 1.6;
    pub const BEST_OF_EPISODE: f32 = 1.2;
    /// With no neighbours to inherit from, a note gets this share of its own match as context.
    pub const OWN_CONTEXT: f32 = 0.4;
    /// Beside meaning, the best match counts in full from this evidence on, and never for less than this share.
    pub const CONVINCING: f32 = 0.7;
    pub const WEAKEST: f32 = 0.3;
    pub const SPEAKER: f32 = 2.8;
    pub const DATE: f32 = 4.2;
    /// The query asks when, and the passage speaks of time.
    pub const WHEN: f32 = 2.2;
}

pub mod meaning {
    pub const LIKENESS: f32 = 12.0;
    /// Below this likeness, a passage without any of the query's words is no result.
    pub const FAINTEST: f32 = 0.2;
    /// The same for the multilingual model, whose matches are weaker, and have no words in common to help them.
    pub const FAINTEST_MULTILINGUAL: f32 = 0.14;
    /// A passage without a vector is given this likeness, and this much more for having all of the query.
    pub const GUESSED: f32 = 0.15;
    pub const GUESSED_BY_COVERAGE: f32 = 0.45;
}

/// Every model's cosines are stretched to the default model's, for which the weights were fitted.
pub mod calibration {
    /// The mean and the standard deviation of the default model's likeness, among the probes' unrelated pairs.
    pub const UNRELATED: f32 = 0.008;
    pub const DEVIATION: f32 = 0.092;
    /// Most models find one project's texts more alike than the probes foretell, and lose this much for it.
    /// The default and the multilingual model do not.
    pub const MARGIN: f32 = 0.04;
    /// Vectors are centred if unrelated ones have a higher cosine than this.
    pub const CROWDED: f32 = 0.4;
    /// A model whose cosines deviate less tells nothing apart, and its scale is then at least this long.
    pub const LEAST_DEVIATION: f32 = 0.001;
    pub const LEAST_SPAN: f32 = 0.05;
}

/// What a result is worth before any query. It is small, so it only orders near-equals.
pub mod standing {
    /// Puts a disputed claim just below the rule that it goes against.
    pub const BELOW_ITS_RULE: f32 = 0.01;
    /// For the logarithm of a turn's length, up to `FULL_WORDS`.
    pub const LENGTH: f32 = 0.65;
    pub const FULL_WORDS: f32 = 50.0;
    pub const BYTES_IN_A_WORD: f32 = 5.5;
    /// For the first two messages of a thread, and against the others.
    pub const OPENING: f32 = 0.4;
    pub const ENDS_IN_QUESTION: f32 = -0.7;
    pub const USERS_WORD: f32 = 0.3;
    pub const EXTERNAL: f32 = -0.15;
    /// For each step of importance above `USUAL_IMPORTANCE`.
    pub const IMPORTANCE: f32 = 0.08;
    pub const USUAL_IMPORTANCE: f32 = 5.0;
    pub const CONFIDENCE: f32 = 0.2;
    /// It is halved after `RECENT_DAYS`.
    pub const RECENCY: f32 = 0.2;
    pub const RECENT_DAYS: f32 = 30.0;
    pub const STATEMENT: f32 = 0.3;
    pub const FLEET: f32 = -0.6;
    pub const DISPUTED: f32 = -1.0;
    /// The code that it names has changed.
    pub const STALE: f32 = -0.8;
    /// Where no query is asked, a rule for every project gets this back, and a document loses this.
    pub const FLEET_UNASKED: f32 = 0.5;
    pub const DOCUMENT_UNASKED: f32 = -2.0;
}

/// Following the graph from the first results.
pub mod links {
    /// How many results are followed, if they have this share of the best one's score.
    pub const SEEDS: usize = 3;
    pub const SEED_SHARE: f32 = 0.8;
    pub const MOST_ADDED: usize = 6;
    /// An entity with more edges than this is linked to everything, and so says nothing.
    pub const HUB: usize = 25;
    /// The share of its seed's score that a linked memory gets.
    pub const INHERITED: f32 = 0.7;
}

/// The rarity, in nats, that a passage has in common with a query by chance.
pub mod chance {
    pub const LEAST: f32 = 6.0;
    /// For each step in the logarithm of the query's length, and in that of the memory's size.
    pub const BY_TERMS: f32 = 2.0;
    pub const BY_SIZE: f32 = 2.3;
    /// How much more rarity counts in a passage that has all of the query.
    pub const COVERAGE: f32 = 0.5;
}

/// Any one of these makes a result a real match. Without one, a search says that nothing matches well.
pub mod convincing {
    pub const KEYWORDS: f32 = 1.0;
    pub const COVERAGE: f32 = 0.6;
    pub const LIKENESS: f32 = 0.38;
}
