import numpy as np
import pytest

torch = pytest.importorskip("torch")

from scoreaudio.reader import compress  # noqa: E402
from scoreaudio.training import Settings, load_model  # noqa: E402
from scoreaudio.training.model import Model  # noqa: E402
from scoreaudio.training.networks import Prefilter, make_network  # noqa: E402

NORM_PARAMETERS = 2 * 216 * 75 * 5


@pytest.mark.parametrize(
    ("model", "convolutional"),
    [
        ("Basic", 27_423),  # the paper: roughly 27k
        ("BasicLast10", 28_071),  # 28k, about 600 more
        ("Wide", 233_311),  # 233k
        ("WideInception", 251_311),
        ("Deep", 387_503),  # roughly 550k with the normalisation
        ("DeepResNet", 387_503),
    ],
)
def test_the_papers_parameter_counts(model, convolutional):
    network = make_network(Settings.for_model(model))
    assert sum(parameter.numel() for parameter in network.parameters()) == convolutional + NORM_PARAMETERS
    assert network(torch.rand(1, 75, 216, 5)).shape == (1, 1, 12)


def test_the_default_model_has_basics_kernels():
    ours, basic = (make_network(settings).state_dict() for settings in (Settings.for_model(), Settings()))
    assert {n: t.shape for n, t in ours.items()} == {n: t.shape for n, t in basic.items() if not n.startswith("norm")}


def test_shortcuts_carry_the_signal_past_silent_prefilters():
    patches = torch.rand(2, 9, 216, 5)
    for model, passes in ("Deep", False), ("DeepResNet", True):
        network = make_network(Settings.for_model(model, context=9)).eval().requires_grad_(False)
        for layer in network.deeper:
            layer.weight.zero_()
        assert torch.equal(*network(patches)) != passes


@pytest.mark.parametrize("size", [1, 3, 5, 9, 15, 27])
def test_the_folded_prefilter_is_a_plain_convolution(size):
    layer, maps = Prefilter(5, 4, 3, size, keep_frames=True), torch.randn(2, 5, 6, 216)
    assert torch.allclose(layer(maps), torch.nn.Conv2d.forward(layer, maps), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{}, {"context": 51}, {"prefilter": 9, "target": "pitch"}, {"hop_samples": 2176}, {"model": "basic", "context": 3}],
)
def test_activations_do_not_depend_on_where_a_track_is_cut(options, monkeypatch):
    monkeypatch.setattr("scoreaudio.training.model._BLOCK_FRAMES", 16)
    settings = Settings.for_model(**options)
    model = Model(settings, make_network(settings).eval())
    hcqt = np.random.default_rng(0).random((40, 216, 5), "f4") * np.linspace(0, 1, 40, dtype="f4")[:, None, None]
    padded = np.pad(compress(hcqt), [(model.network.margin_frames,) * 2, (0, 0), (0, 0)])
    whole = model.network(torch.from_numpy(padded)[None])[0].sigmoid().detach().numpy()
    assert whole.shape == (40, 72 if "target" in options else 12)
    assert np.abs(model.activations(np.split(hcqt, [1, 30])) - whole).max() < 1e-5


def test_the_default_model_hears_nothing_in_silence():
    settings = Settings.for_model()
    assert Model(settings, make_network(settings)).activations([np.zeros((5, 216, 5), "f2")]).max() < 1e-3


def test_a_slow_frame_rate_keeps_the_context_in_seconds():
    settings = Settings.for_model("Basic", hop_samples=2176)
    assert (settings.context, make_network(settings).prefilter[0].kernel_size) == (13, (3, 15))


def test_the_authors_weights_give_the_authors_outputs(real_data):
    from scoreaudio.audio import open_recording
    from scoreaudio.hcqt import hcqt

    with open_recording(real_data / "datasets/swd/01_RawData/audio_wav/Schubert_D911-18_HU33.wav") as recording:
        features = hcqt(recording, 8.0)[:137]
    ours = load_model(real_data / "paper/basic-mix.safetensors").activations([features])[:100]
    theirs = np.load(real_data / "paper/Schubert_D911-18_HU33.npy")[:100]
    assert theirs.max() > 0.8
    assert np.abs(ours - theirs).mean() < 0.003  # on our HCQT; benchmarks/network_parity.py uses librosa's
