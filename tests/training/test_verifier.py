from copy import deepcopy

import numpy as np
import pytest
import torch
import yaml
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.nn import functional as F
from transformers import SiglipConfig, SiglipModel

from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import resize
from sitewatch.files.images import jpeg
from sitewatch.inference.model_file import ModelFile
from sitewatch.inference.verifier import Sentences
from sitewatch.networks.devices import as_input
from sitewatch.networks.token_merging import MergingEncoder
from sitewatch.training.compression import rounded_to_4_bits
from sitewatch.training.recipe import read_recipe
from sitewatch.training.verifier import ENCODER_FILE, SENTENCES_FILE, make_verifier

SIZE = 32
PATCHES = 16


@pytest.fixture(scope="module")
def published():
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = shape | {"vocab_size": 8, "bos_token_id": 2, "eos_token_id": 1}
    config = SiglipConfig(text_config=text, vision_config=shape | {"image_size": SIZE, "patch_size": 8})
    return SiglipModel(config).eval().requires_grad_(False)


def blobs(count, seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (count, 3, 3, 3), dtype=np.uint8)
    return np.stack([resize(each, (SIZE, SIZE)) for each in coarse])


def vectors_of(vision, images):
    return F.normalize(vision(pixel_values=2 * images - 1).pooler_output, dim=1)


def test_with_nothing_merged_it_is_the_published_encoder(published):
    images = as_input(blobs(3, seed=0))
    vectors = MergingEncoder(published.vision_model, [PATCHES, PATCHES])(images)
    assert torch.allclose(vectors, vectors_of(published.vision_model, images), atol=1e-5)


def test_merging_patches_that_are_the_same_changes_nothing(published):
    vision = deepcopy(published.vision_model)
    vision.embeddings.position_embedding.weight.zero_()
    images = torch.rand(1, 3, SIZE, SIZE)
    images[:, :, :16] = 0.9
    vectors, tokens, members = MergingEncoder(vision, [13, 12]).encode(images)
    assert tokens.shape[1] == 12
    assert members.sum(1).eq(1).all()
    assert torch.allclose(vectors, vectors_of(vision, images), atol=1e-5)


@pytest.mark.parametrize("tokens", [[12], [8, 8], [12, 13]])
def test_impossible_counts_of_tokens_are_refused(published, tokens):
    with pytest.raises(SettingsError, match="give 2 counts"):
        MergingEncoder(published.vision_model, tokens)


def test_the_file_learns_the_published_vectors_and_is_kept_for_new_sentences(published, tmp_path):
    published.save_pretrained(tmp_path / "siglip")
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "red": 2, "blue": 3}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "siglip/tokenizer.json"))
    (tmp_path / "pictures").mkdir()
    for number, picture in enumerate(blobs(30, seed=1)):
        (tmp_path / f"pictures/{number}.jpg").write_bytes(jpeg(picture))
    values = {"network": "verifier", "model": str(tmp_path / "siglip"), "tokens": [9, 5]}
    values |= {"train": [{"labels": "pictures", "unlabelled": True}], "steps": 80, "batch": 16, "rate": 0.001}
    values |= {"questions": {"colour": {"red": ["red"], "blue": ["blue"]}}}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(values))
    make_verifier(read_recipe(tmp_path / "recipe.yaml"), tmp_path, torch.device("cpu"))

    unseen = blobs(50, seed=2)
    wanted = vectors_of(published.vision_model, as_input(unseen)).numpy()
    untrained = MergingEncoder(deepcopy(published.vision_model), values["tokens"])
    for name, weights in untrained.named_parameters():
        if name.endswith(("_proj.weight", "fc1.weight", "fc2.weight")) and "head.attention" not in name:
            weights.copy_(rounded_to_4_bits(weights))
    file = ModelFile(tmp_path / ENCODER_FILE)
    error = np.square(file.compile((1, SIZE, SIZE))(unseen) - wanted).sum()
    assert error < 0.8 * np.square(untrained(as_input(unseen)).numpy() - wanted).sum()

    values["questions"] = {"other": {"yes": ["red"], "no": ["blue"]}}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(values))
    make_verifier(read_recipe(tmp_path / "recipe.yaml", tmp_path / "no-data"), tmp_path, torch.device("cpu"))
    assert list(Sentences.read(tmp_path / SENTENCES_FILE).questions) == ["other"]
    assert ModelFile(tmp_path / ENCODER_FILE).sha256 == file.sha256
