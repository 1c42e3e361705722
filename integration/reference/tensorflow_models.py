"""Saves the models that internal/model/savedmodel is tested on, and TensorFlow's scores for them.

pip install --no-deps tf_keras==2.22.0  # it would bring the build for GPUs
pip install --requirement integration/reference/tensorflow-requirements.txt
python integration/reference/tensorflow_models.py           # rewrites the test data
python integration/reference/tensorflow_models.py --bench   # times TensorFlow on it
"""

import argparse
import json
import shutil
import tempfile
import timeit
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import keras
import numpy as np
import tensorflow as tf
import tf_keras

TESTDATA = Path(__file__).resolve().parents[2] / "internal/model/savedmodel/testdata"
SENSOR = "sensor_safety_model"
DEFAULT = "serving_default"
SEED = 1
ACTIVATIONS = [
    *("relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "hard_silu", "mish"),
    *("sigmoid", "hard_sigmoid", "log_sigmoid", "tanh", "softplus", "softsign"),
    *("softmax", "log_softmax", "exponential", "linear"),
]

Function = Callable[[tf.Tensor], tf.Tensor]


def randomise(model: keras.Model) -> keras.Model:
    """Moves every weight off its default, since a zero bias or a unit scale would hide a fault."""
    for weight in model.weights:
        if "float" not in str(weight.dtype):
            continue
        shape = tuple(weight.shape)
        if len(shape) > 1:
            weight.assign(np.random.normal(0, shape[-2] ** -0.5, shape))
        elif "bias" in weight.name or "mean" in weight.name:
            weight.assign(np.random.normal(0, 0.5, shape))
        else:
            weight.assign(np.random.uniform(0.5, 1.5, shape))
    return model


def export(model: keras.Model, folder: Path) -> None:
    if isinstance(model, keras.Model):
        model.export(str(folder), verbose=False)
    else:
        model.save(str(folder), save_format="tf")


def sensor_readings(count: int) -> np.ndarray:
    """Temperature, vibration and pressure."""
    return np.random.uniform([20, 0, 0], [120, 10, 5], (count, 3))


def sensor(folder: Path) -> None:
    """Near 1 for a cool, still machine such as (30, 1, 1), and near 0 for (110, 9, 4)."""
    rows = sensor_readings(2000)
    safe = (rows[:, 0] / 100 + rows[:, 1] / 10 + rows[:, 2] / 10 < 1.45).astype("float32")
    scale = keras.layers.Normalization()
    scale.adapt(rows)
    dense = keras.layers.Dense
    model = keras.Sequential(
        [keras.Input((3,), name="sensor_input"), scale, dense(8, "relu"), dense(1, "sigmoid")]
    )
    model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    model.fit(rows, safe, epochs=4, verbose=0)
    export(model, folder)


def plain(sizes: list[int], folder: Path) -> None:
    hidden = [keras.layers.Dense(size, "relu") for size in sizes[1:-1]]
    last = keras.layers.Dense(sizes[-1], "sigmoid")
    export(randomise(keras.Sequential([keras.Input((sizes[0],)), *hidden, last])), folder)


def layered(api: ModuleType, dtype: str, folder: Path) -> None:
    """Every kind of normalisation, activation layer and merge, in one network."""
    api.backend.set_floatx(dtype)
    api.mixed_precision.set_global_policy(dtype)
    layers = api.layers
    features = api.Input((4,), dtype=dtype)
    x = layers.Rescaling(0.5, offset=-0.25)(features)
    x = layers.Normalization(mean=[1, -1, 0.5, 0], variance=[4, 0.25, 1, 9])(x)
    x = layers.GaussianNoise(0.1)(x)
    skip = layers.PReLU()(layers.BatchNormalization()(layers.Dense(7)(x)))
    x = layers.Dropout(0.3)(layers.LayerNormalization()(layers.Dense(7, "gelu")(skip)))
    x = layers.Add()([x, skip])
    branches = [
        layers.LeakyReLU(0.1)(x),
        layers.ELU(0.7)(x),
        layers.ReLU(max_value=1.5, negative_slope=0.2, threshold=0.3)(x),
        layers.Softmax()(x),
        layers.UnitNormalization()(x),
        layers.LayerNormalization(epsilon=1e-6, center=False)(x),
        layers.Multiply()([x, layers.Dense(7, "hard_sigmoid", use_bias=False)(x)]),
        layers.Average()([x, skip]),
        layers.Maximum()([layers.Subtract()([x, skip]), layers.Activation("swish")(x)]),
    ]
    x = layers.Concatenate()([features, *branches])
    export(randomise(api.Model(features, layers.Dense(2)(x))), folder)
    api.backend.set_floatx("float32")
    api.mixed_precision.set_global_policy("float32")


def windowed(api: ModuleType, folder: Path) -> None:
    """Takes three readings of two sensors."""
    layers = api.layers
    stack = [layers.Dense(5, "tanh"), layers.LayerNormalization(), layers.Flatten()]
    model = api.Sequential([api.Input((3, 2)), *stack, layers.Dense(3, "softmax")])
    export(randomise(model), folder)


def unexported(folder: Path) -> None:
    """A Keras 3 model that is handed straight to tf.saved_model.save."""
    stack = [keras.layers.Dense(4, "tanh"), keras.layers.Dense(4)]
    tf.saved_model.save(randomise(keras.Sequential([keras.Input((4,)), *stack])), str(folder))


def convolution(folder: Path) -> None:
    layers = keras.layers
    stack = [layers.Conv1D(2, 2), layers.MaxPooling1D(), layers.Flatten(), layers.Dense(1)]
    export(keras.Sequential([keras.Input((5, 1)), *stack]), folder)


def save_functions(
    functions: dict[str, Function], dtype: str, folder: Path, **variables: tf.Variable
) -> None:
    module = tf.Module()
    module.held = variables
    rows = tf.TensorSpec([None, 4], dtype, name="rows")
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(rows)
        for name, function in functions.items()
    }
    tf.saved_model.save(module, str(folder), signatures)


def activations(dtype: str, folder: Path) -> None:
    """One signature for each, applied straight to the input."""

    def of(name: str) -> Function:
        return lambda rows: keras.activations.get(name)(rows)

    functions = {name: of(name) for name in ACTIVATIONS}
    functions["gelu_tanh"] = lambda rows: keras.activations.gelu(rows, approximate=True)
    save_functions(functions, dtype, folder)


def operations(folder: Path) -> None:
    """What a tf.Module may do around its layers, one signature for each kind."""
    w = tf.Variable(np.random.normal(size=(4, 4)))
    b = tf.Variable(np.random.normal(size=4))

    def mix(x: tf.Tensor) -> tf.Tensor:
        """Makes the first value depend on every value and its position."""
        flat = tf.reshape(x, [tf.shape(x)[0], -1])
        return tf.reduce_sum(flat * np.cos(np.arange(np.prod(x.shape[1:]))), axis=1)

    def square(x: tf.Tensor) -> tf.Tensor:
        return x[:, :, None] * w + x[:, tf.newaxis]

    functions: dict[str, Function] = {
        DEFAULT: lambda x: tf.nn.tanh(x @ w + b) @ tf.transpose(w),
        "two_outputs": lambda x: {"second": tf.sin(x), "first": x @ w},
        "transposed": lambda x: mix(tf.matmul(square(x), w, transpose_a=True, transpose_b=True)),
        "self_product": lambda x: mix(square(x) @ tf.transpose(square(x), [0, 2, 1])),
        "slices": lambda x: mix(tf.concat([x[:, ::-1], x[..., 1:-1], x[:, -3::2], x[:, 9:]], -1)),
        "stacked": lambda x: mix(tf.stack([x[:, 2], tf.squeeze(x[:, :1], 1), x[:, -1]], axis=1)),
        "joined": lambda x: mix(tf.concat([square(x), x[:, :, None]], 2)),
        "gathered": lambda x: mix(tf.gather(square(x), [3, 0, 3], axis=1)),
        "reduced": lambda x: mix(
            tf.reduce_max(square(x), 1) - tf.reduce_min(square(x), 2) * tf.reduce_prod(x, 1, True)
        ),
        "mean": lambda x: tf.reduce_mean(square(x), [1, -1]),
        "error": lambda x: tf.sqrt(tf.reduce_mean(tf.square(x @ w - x), 1)),
        "class": lambda x: tf.argmax(x @ w, 1),
        "compared": lambda x: mix(
            tf.add_n([tf.cast(c, x.dtype) for c in (x > 1, x >= 0, x < -1, x <= 0, x == 0, x != 1)])
        ),
        "chosen": lambda x: mix(tf.where(x > b, tf.zeros_like(x), x + tf.ones_like(x))),
        "logarithms": lambda x: mix(tf.math.log(tf.abs(x) + 0.5) + tf.math.log1p(x * x)),
        "powers": lambda x: mix(x**3 + (tf.abs(x) + 1) ** -b + tf.math.reciprocal(x * x + 1)),
        "erf": lambda x: mix(tf.math.erf(x) + 3 * tf.math.erfc(x) + tf.math.expm1(-tf.abs(x))),
        "safe_division": lambda x: mix(tf.math.divide_no_nan(b, x)),
        "truncated": lambda x: tf.cast(x * 3, tf.int64),
        "narrowed": lambda x: tf.cast(tf.cast(x, tf.float32), tf.float64),
        "percent": lambda x: 100 - 100 * tf.sigmoid(x @ w),
        "clipped": lambda x: tf.clip_by_value(x @ w, -2, 3),
        "constant": lambda x: b * 2,
        "broadcast": lambda x: mix(tf.broadcast_to(tf.expand_dims(x, -1), [tf.shape(x)[0], 4, 3])),
        "distance": lambda x: mix(tf.math.squared_difference(tf.raw_ops.Add(x=x, y=x), b)),
        "flag": lambda x: x @ w > 0,
    }
    save_functions(functions, "float64", folder, w=w, b=b)


def session(folder: Path) -> None:
    """As TensorFlow 1 saves them: no functions, and variables of the old kind."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as running:

        def weights(*shape: int) -> tf.Tensor:
            values = np.random.uniform(0.1, 1, shape).astype("float32")
            return v1.Variable(values, use_resource=False)

        rows = v1.placeholder("float32", [None, 4])
        x = tf.reshape(rows @ weights(4, 6), [-1, 1, 2, 3])
        x, _, _ = v1.nn.fused_batch_norm(x, *(weights(3) for _ in range(4)), is_training=False)
        score = tf.reshape(x, [-1, 6]) @ weights(6, 1)
        running.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(running, str(folder), {"rows": rows}, {"score": score})


def refused(folder: Path) -> None:
    total = tf.Variable(0.0)

    def counting(x: tf.Tensor) -> tf.Tensor:
        total.assign_add(1.0)
        return x + total

    functions: dict[str, Function] = {
        "counting": counting,
        "random": lambda x: tf.nn.dropout(x, 0.5),
        "branching": lambda x: tf.cond(x[0, 0] > 0, lambda: x, lambda: -x),
        "half": lambda x: tf.cast(tf.cast(x, tf.float16), tf.float32),
        "text": lambda x: tf.strings.as_string(x),
    }
    save_functions(functions, "float32", folder, total=total)


def two_inputs(folder: Path) -> None:
    inputs = [keras.Input((1,), name=name) for name in ("temp", "vib")]
    export(keras.Model(inputs, keras.layers.Add()(inputs)), folder)


SCORED: dict[str, Callable[[Path], None]] = {
    SENSOR: sensor,
    "dense_10_32_16_1": partial(plain, [10, 32, 16, 1]),
    "dense_32_64_64_1": partial(plain, [32, 64, 64, 1]),
    "layers": partial(layered, keras, "float32"),
    "layers_float64": partial(layered, keras, "float64"),
    "layers_legacy": partial(layered, tf_keras, "float32"),
    "window": partial(windowed, keras),
    "window_legacy": partial(windowed, tf_keras),
    "activations": partial(activations, "float32"),
    "activations_float64": partial(activations, "float64"),
    "operations": operations,
    "session": session,
    "unexported": unexported,
}
REFUSED: dict[str, Callable[[Path], None]] = {
    "convolution": convolution,
    "two_inputs": two_inputs,
    "refused": refused,
}


def only_input(signature: tf.types.experimental.ConcreteFunction) -> tuple[str, tf.TensorSpec]:
    ((name, spec),) = signature.structured_input_signature[1].items()
    return name, spec


def scores(name: str, folder: Path) -> list[dict[str, object]]:
    """Asks the model as it was saved, a row at a time."""
    model = tf.saved_model.load(str(folder))
    cases = []
    for key, signature in sorted(model.signatures.items()):
        if key == "serve":  # Keras's second name for the default
            continue
        argument, spec = only_input(signature)
        width = int(np.prod(spec.shape[1:]))
        if name == SENSOR:
            rows = [[30, 1, 1], [110, 9, 4], *sensor_readings(10)]
        else:
            spreads = [0, 0.01, 0.5, 1, 1, 1, 2, 2, 3, 3, 8, 25]
            rows = [np.random.normal(0, spread, width) for spread in spreads]
        features = np.round(rows, 3).tolist()
        answers = []
        for row in features:
            outputs = signature(**{argument: tf.constant(row, spec.dtype, [1, *spec.shape[1:]])})
            answers.append(float(np.ravel(outputs[min(outputs)])[0]))
        case = {"model": name, "signature": key, "type": spec.dtype.name}
        cases.append(case | {"rows": features, "scores": answers})
    return cases


def pack(folder: Path) -> None:
    with zipfile.ZipFile(TESTDATA / f"{folder.name}.zip", "w") as archive:
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            undated = zipfile.ZipInfo(file.relative_to(folder.parent).as_posix())
            archive.writestr(undated, file.read_bytes(), zipfile.ZIP_DEFLATED, 9)


def keras_files(scratch: Path) -> None:
    for name in ("keras_file.keras", "keras_file.h5"):
        keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]).save(scratch / name)
        shutil.copy(scratch / name, TESTDATA)


def write(scratch: Path) -> None:
    TESTDATA.mkdir(exist_ok=True)
    cases = []
    for name, save in (SCORED | REFUSED).items():
        keras.utils.set_random_seed(SEED)
        save(scratch / name)
        pack(scratch / name)
        if name in SCORED:
            cases += scores(name, scratch / name)
    (TESTDATA / "expected.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    shutil.copytree(scratch / SENSOR, TESTDATA / SENSOR, dirs_exist_ok=True)
    keras_files(scratch)


def bench(scratch: Path) -> None:
    """On one thread, as BenchmarkScore is, and at the batch size that suits TensorFlow best."""
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    for name in (SENSOR, "dense_10_32_16_1", "dense_32_64_64_1", "layers"):
        shutil.unpack_archive(TESTDATA / f"{name}.zip", scratch)
        model = tf.saved_model.load(str(scratch / name))
        signature = model.signatures[DEFAULT]
        argument, spec = only_input(signature)
        per_row = {}
        for count in (1, 1_000, 10_000, 100_000):
            call = partial(signature, **{argument: tf.random.normal([count, *spec.shape[1:]])})
            per_row[count] = min(timeit.repeat(call, number=1, repeat=8)) / count * 1e9
        print(f"{name}: {min(per_row.values()):.0f} ns a row in bulk, {per_row[1]:.0f} ns alone")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--bench", action="store_true", help="time TensorFlow, and write nothing")
    run = bench if parser.parse_args().bench else write
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))


if __name__ == "__main__":
    main()
