"""Tiny random checkpoints give the logits that Hugging Face's transformers gives."""

import json

import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

BATCH, PROMPT = 2, 19
SIZES = {
    "vocab_size": 101,
    "hidden_size": 64,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 4.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}
YARN = {
    "rope_type": "yarn",
    "factor": 4.0,
    "mscale": 0.7,
    "mscale_all_dim": 1.0,
    "original_max_position_embeddings": 16,
}
DEEPSEEK = {
    "num_key_value_heads": 4,
    "q_lora_rank": 48,
    "kv_lora_rank": 32,
    "qk_nope_head_dim": 32,
    "qk_rope_head_dim": 16,
    "v_head_dim": 24,
    "first_k_dense_replace": 1,
    "n_routed_experts": 6,
    "n_group": 3,
    "topk_group": 2,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 32,
    "rope_scaling": YARN,
}
FAMILIES = {
    "llama": {"rope_scaling": LLAMA3_ROPE, "attention_bias": True, "mlp_bias": True},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 32},
    "qwen3_moe": {
        "num_experts": 4,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 48,
        "mlp_only_layers": [0],
    },
    "mixtral": {"num_local_experts": 3, "num_hidden_layers": 1},
    "deepseek_v2": {**DEEPSEEK, "q_lora_rank": None, "topk_method": "group_limited_greedy"},
    "deepseek_v3": DEEPSEEK,
}


def save_checkpoint(folder, family, dtype=torch.float32):
    """Gives the model in fp32, and the ids of a prompt and of one token after it."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **{**SIZES, **FAMILIES[family]})
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    # The library's own initial weights are so small that most faults would pass.
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            spread = tensor.shape[-1] ** -0.5 if tensor.dim() > 1 else 0.3
            tensor.normal_(1 if name.endswith("norm.weight") else 0, spread)
    model.to(dtype).save_pretrained(folder)
    return model.float(), torch.randint(SIZES["vocab_size"], (BATCH, PROMPT + 1))


def our_logits(command, folder, ids, *settings):
    np.save(folder / "input_ids.npy", ids.numpy())
    defines = [word for setting in (f"batch={BATCH}", *settings) for word in ("-D", setting)]
    command("run", "config.json", "--inputs", ".", "--outputs", "out", "--jobs", 1, *defines)
    return np.load(folder / "out" / "logits.npy").astype(np.float32)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prefill_and_the_decode_step_after_it(tmp_path, command, family):
    model, ids = save_checkpoint(tmp_path, family)
    with torch.no_grad():
        prefill = model(ids[:, :PROMPT], use_cache=True)
        decode = model(ids[:, PROMPT:], past_key_values=prefill.past_key_values)

    ours = our_logits(command, tmp_path, ids[:, :PROMPT], "phase=prefill", f"tokens={PROMPT}")
    np.testing.assert_allclose(ours, prefill.logits, atol=1e-4)
    ours = our_logits(command, tmp_path, ids, f"context={PROMPT}", "block_size=16")
    np.testing.assert_allclose(ours, decode.logits, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "edits"),
    [
        ("deepseek_v2", {"topk_method": "greedy", "routed_scaling_factor": 2.0}),
        ("deepseek_v3", {"norm_topk_prob": None}),
        ("qwen2", {"rope_scaling": {"type": "linear", "factor": 4.0}, "hidden_act": "swish"}),
    ],
)
def test_a_configuration_that_was_edited(tmp_path, command, family, edits):
    _, ids = save_checkpoint(tmp_path, family)
    path = tmp_path / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **edits}))
    with torch.no_grad():
        expected = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)(ids).logits
    ours = our_logits(command, tmp_path, ids, "phase=prefill", f"tokens={PROMPT + 1}")
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "quant", "limit"), [("qwen3", "none", 0.03), ("deepseek_v3", "w8a8", 0.1)]
)
def test_narrow_types_stay_near_fp32(tmp_path, command, family, quant, limit):
    model, ids = save_checkpoint(tmp_path, family, torch.bfloat16)
    with torch.no_grad():
        expected = model(ids).logits[:, -3:].numpy()
    ours = our_logits(
        command, tmp_path, ids, f"quant={quant}", f"context={PROMPT - 2}", "tokens=3", "tiling=auto"
    )
    # A rounding may send one token to another expert, so the typical token is judged.
    errors = np.linalg.norm(ours - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
    assert np.median(errors) < limit


def test_golden_logits_and_a_missing_weight(tmp_path, command):
    model, ids = save_checkpoint(tmp_path, "mixtral")
    with torch.no_grad():
        logits = model(ids).logits.numpy()
    np.save(tmp_path / "input_ids.npy", ids.numpy())
    run = ("run", "config.json", "--inputs", ".", "-D", "phase=prefill", "-D", f"batch={BATCH}")
    run += ("-D", f"tokens={PROMPT + 1}", "--jobs", 1, "--golden", "logits.npz")

    np.savez(tmp_path / "logits.npz", logits=logits)
    assert json.loads(command(*run, "--json", "--check").stdout)["check"] == "pass"
    logits[1, 2, 3] += 1
    np.savez(tmp_path / "logits.npz", logits=logits)
    assert "logits[1, 2, 3]" in command(*run, status=1).stderr

    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({**config, "num_hidden_layers": 2}))
    assert "model.layers.1.input_layernorm.weight" in command(*run, status=2).stderr
