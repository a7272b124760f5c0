//! A tiny model with random weights, in sizes that fill no tile. The real ones run in the second tier.

use std::fs;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use super::*;

const WORDS: [&str; 8] = ["[UNK]", "[CLS]", "[SEP]", "tax", "line", "query", "passage", ":"];

fn write_model(folder: &Path, width: usize) -> Files {
    let mut sizes = Vec::new();
    for (table, rows) in [("word", WORDS.len()), ("position", 64), ("token_type", 2)] {
        sizes.push((format!("embeddings.{table}_embeddings.weight"), vec![rows, 10]));
    }
    let squares = ["self.query", "self.key", "self.value", "output.dense"];
    let layers = squares.map(|name| (format!("attention.{name}"), vec![10, 10])).into_iter().chain(
        [
            ("intermediate.dense", vec![70, 10]),
            ("output.dense", vec![10, 70]),
            ("attention.output.LayerNorm", vec![10]),
            ("output.LayerNorm", vec![10]),
        ]
        .map(|(name, shape)| (name.to_owned(), shape)),
    );
    let layers = layers.map(|(name, shape)| (format!("encoder.layer.0.{name}"), shape));
    for (name, shape) in layers.chain([("embeddings.LayerNorm".into(), vec![10])]) {
        sizes.extend([(format!("{name}.bias"), vec![shape[0]]), (format!("{name}.weight"), shape)]);
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..1000).map(|_| rng.f32() - 0.5).collect();
    let tensors = sizes.into_iter().zip(0..).map(|((name, shape), nth)| {
        let values = &noise[nth..][..shape.iter().product()];
        (name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values)).unwrap())
    });
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": width, "intermediate_size": 70,
        "num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 64, "layer_norm_eps": 1e-12,
    });
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(source::WEIGHTS), safetensors::serialize(tensors, None).unwrap()).unwrap();
    fs::write(folder.join(source::CONFIG), config.to_string()).unwrap();
    fs::write(folder.join("vocab.txt"), WORDS.join("\r\n")).unwrap();
    Files { folder: folder.to_owned(), is_downloaded: true, spare: folder.join("spare") }
}

#[test]
fn a_vector_is_the_same_alone_in_a_batch_and_on_several_threads() {
    let scratch = tempfile::tempdir().unwrap();
    let model = Model::load(&write_model(scratch.path(), 10)).unwrap();
    let texts = [0, 200, 1, 13, 30, 2].map(|count| "tax line ".repeat(count));
    let together = model.vectors(&texts, Purpose::Passage).unwrap();
    assert!(together.iter().flatten().all(|value| value.is_finite()) && together[2] != together[5]);
    let (vocabulary, encoder) = model.parts().unwrap();
    for (text, vector) in texts.iter().zip(together.chunks(1)) {
        assert_eq!(model.vectors(std::slice::from_ref(text), Purpose::Passage).unwrap(), vector);
        assert_eq!(encoder.encode(&[&model.tokens(&vocabulary, text, Purpose::Passage)], 3), vector);
    }
}

#[test]
fn an_e5_model_gets_its_prefixes_once() {
    let scratch = tempfile::tempdir().unwrap();
    let model = Model::load(&write_model(&scratch.path().join("intfloat--e5-tiny"), 10)).unwrap();
    let tokens = |text, purpose| model.tokens(&model.parts().unwrap().0, text, purpose);
    assert_eq!(tokens("tax", Purpose::Query), [1, 5, 7, 3, 2]);
    assert_eq!(tokens("tax", Purpose::Passage), [1, 6, 7, 3, 2]);
    assert_eq!(tokens("query: tax", Purpose::Passage), [1, 5, 7, 3, 2]);
}

#[test]
fn weights_that_do_not_fit_are_refused_by_name() {
    let scratch = tempfile::tempdir().unwrap();
    let error = Model::load(&write_model(scratch.path(), 8)).err().unwrap();
    assert!(error.to_string().contains("word_embeddings.weight does not fit"), "{error}");
}

#[test]
fn a_packed_file_that_is_partly_zeroed_is_packed_again() {
    let scratch = tempfile::tempdir().unwrap();
    let files = write_model(scratch.path(), 10);
    let whole = Model::load_checked(&files).unwrap().packed.to_vec();
    let (path, mut damaged) = (scratch.path().join("int8-1.packed"), whole.clone());
    damaged[whole.len() / 2..].fill(0);
    fs::write(&path, damaged).unwrap();
    assert_eq!(Model::load_checked(&files).unwrap().packed[..], whole);
    assert_eq!(fs::read(path).unwrap(), whole);
}
