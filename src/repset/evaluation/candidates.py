"""From the names that a user gives to the methods, models and measure to compare."""

from collections.abc import Iterable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from repset.catalog import make_for, make_selector
from repset.classifiers.base import Classifier
from repset.crossval.inputs import last_step
from repset.crossval.runner import single_threaded
from repset.crossval.trial import Candidate
from repset.crossval.weights import weight_keyword
from repset.errors import InputError, unknown_choice
from repset.evaluation.rare_range import RareRange
from repset.evaluation.settings import RunSettings
from repset.evaluation.verdict import BASELINES, NONE, RANDOM_CUT, THRESHOLD
from repset.metrics.averages import label_measure
from repset.metrics.measures import RARE_MEASURES, Measure, find_measure
from repset.metrics.own_measure import own_measure
from repset.metrics.threshold import sets_threshold
from repset.parameters import is_model, parts_of
from repset.registry import MODELS, SAMPLERS
from repset.sampler import Sampler
from repset.sampler.base import Job
from repset.sampler.foreign import as_sampler
from repset.sampler.relevance import Relevance
from repset.selection.guided.base import GuidedSampler
from repset.specs import by_label, is_import_path, parse_spec
from repset.tables import Data, Target, TargetKind, check_kind, target_of

CLASS_WEIGHTS, ROW_WEIGHTS = WEIGHTS = ("class-weights", "row-weights")
DEFAULT_METHODS: dict[str, tuple[str, ...]] = {
    "skewed": (CLASS_WEIGHTS, "random-under", "guided-under", "knn-und-random", "smote"),
    "even": ("enn:sampling_strategy=all",),
    "numeric": (),
    "rare numbers": (ROW_WEIGHTS, "random-under", "random-over", "smoter"),
    "labels": ("random-under", "random-over", "mlsmote"),
    "keep": ("guided",),
    "keep of labels": ("representative",),
}
SKEWED_FROM = 1.5  # largest class ÷ smallest
TINY_CLASS = 5  # rows; it may well never be found, which makes every G-mean 0
MANY_CLASSES = 100
# Rows × classes. Every node of a forest holds a share for each class.
MAX_CELLS, MAX_FOREST_CELLS = 10_000_000, 2_000_000


def chosen_methods(
    settings: RunSettings, target: Target, model: Any, measure: Measure
) -> dict[str, Any]:
    """The specs or samplers to compare with the baselines, by label."""
    if settings.methods is None:
        names = DEFAULT_METHODS[_question(target, measure, settings.keep is not None)]
        if settings.keep is not None and any(map(_is_knn, parts_of(model))):
            names += ("representative",)
        return {name: name for name in names if name not in WEIGHTS or weight_keyword(model)}
    methods = by_label(settings.methods)
    for name in methods.keys() & set(BASELINES):  # they always run
        given = methods.pop(name)
        if name != RANDOM_CUT and not isinstance(given, str):
            raise InputError(f"{name} is a baseline. Give the method another name.")
        if name == RANDOM_CUT and settings.keep is None:
            raise InputError(f"{name} needs a size. Give --keep.")
    return methods


def _question(target: Target, measure: Measure, is_cut: bool) -> str:
    """Which of the default methods to compare."""
    if is_cut:
        return "keep of labels" if target.kind is TargetKind.LABELS else "keep"
    rare = RareRange.of(target, measure)
    if rare and (measure.name in RARE_MEASURES or rare.is_worth_balancing(len(target))):
        return "rare numbers"
    return kind_of(target)


def candidates_for(
    methods: dict[str, Any], keep: float | None, target: Target, measure: Measure, student: Any
) -> dict[str, Candidate]:
    """The baselines that need fits, then the methods. Guided ones choose rows for `student`."""
    baselines = [NONE] if keep is None else [NONE, RANDOM_CUT]
    candidates = {}
    for label, given in ({name: name for name in baselines} | methods).items():
        candidate = make_candidate(label, given, measure, keep)
        _check_takes(candidate, given, target)
        tunes = label == NONE or sets_threshold(measure, target.positive)
        if tunes and keep is None and not target.is_numeric:
            candidate = replace(candidate, tunes=measure)
        sampler = single_threaded(candidate.sampler)
        for part in parts_of(sampler):
            if isinstance(part, GuidedSampler) and part.estimator is None:
                part.set_params(estimator=student)
        candidates[label] = replace(candidate, sampler=sampler)
    return candidates


def _check_takes(candidate: Candidate, given: Any, target: Target) -> None:
    kinds = getattr(candidate.sampler, "target_kinds", ~TargetKind(0))
    if candidate.weighs:
        is_for_classes = parse_spec(given)[0] == CLASS_WEIGHTS
        kinds = TargetKind.CLASSES if is_for_classes else TargetKind.CLASSES | TargetKind.NUMBER
    if target.is_numeric and TargetKind.CLASSES in kinds and TargetKind.NUMBER not in kinds:
        raise InputError(
            f"{candidate.name} needs classes, but the target is a measured number. For its rare "
            f"values, try {ROW_WEIGHTS} or smoter. If it holds classes, name it in --categorical."
        )
    check_kind(target.kind, kinds, candidate.name)


def share_range(candidates: dict[str, Candidate], rare: RareRange | None) -> None:
    """A range that the user named holds for every candidate that names none of its own."""
    if rare is None or not rare.is_named:
        return
    for part in parts_of([[each.relevance, each.sampler] for each in candidates.values()]):
        if isinstance(part, Relevance) and not part.names_rare_values:
            part.set_params(**rare.bounds)


def _is_knn(model: Any) -> bool:
    return type(model).__name__.startswith(("KNN", "KNeighbors"))


def make_candidate(label: str, given: Any, measure: Measure, keep: float | None) -> Candidate:
    """The candidate for a spec or a sampler. A method that can balance does, unless `keep`."""
    if not isinstance(given, str):
        if isinstance(given, type) or not hasattr(given, "fit_resample"):
            raise InputError(f"A method is a name or a sampler, such as SMOTE(); not {given!r}.")
        if keep is None:
            return Candidate(label, as_sampler(given))
        if not isinstance(given, Sampler) or "keep" not in given.get_params():
            raise InputError(f"{label} cannot cut to a size. Leave out keep, or that method.")
        return Candidate(label, clone(given).set_params(keep=keep))
    name, parameters = parse_spec(given)
    others = {
        NONE: Candidate(label),
        THRESHOLD: Candidate(label, tunes=measure),
        **dict.fromkeys(WEIGHTS, Candidate(label, weighs=True)),
    }
    if name in others:
        if parameters or (keep is not None and name != NONE):
            raise InputError(f"{name} takes no parameters, and no --keep.")
        return others[name]
    if name not in SAMPLERS:
        raise unknown_choice("method", name, [*others, *SAMPLERS])
    roots = tuple(key for key, value in parameters.items() if value == "sqrt")
    parameters |= dict.fromkeys(roots, 3)
    if keep is None:
        job: Job = "balance" if "balance" in SAMPLERS[name].jobs else "select"
        return Candidate(label, make_for(job, name, parameters, 0), roots)
    return Candidate(label, make_selector(name, parameters, 0, keep, weighted=False), roots)


def make_model(given: Any, numeric: bool) -> Any:
    """The estimator for a spec such as `knn:n_neighbors=1`. An estimator stays as it is."""
    if not isinstance(given, str):
        if not is_model(given):
            raise InputError(f"A model is a name or an estimator, such as SVC(); not {given!r}.")
        return given
    name, parameters = parse_spec(given)
    if is_import_path(name):
        return _imported_model(name, parameters)
    if (found := MODELS.get(name)) is None:
        also = "; or give a class by its import path, as in lightgbm.LGBMClassifier"
        raise unknown_choice("model", name, MODELS, also)
    if numeric and issubclass(found, Classifier):
        raise InputError(f"{name} predicts classes, and the target is a number. Use forest.")
    model = found() if issubclass(found, Classifier) else found.make(numeric)
    last = last_step(model)
    known = last.get_params(deep=False)
    if unknowns := sorted(parameters.keys() - known):
        raise unknown_choice(f"{name} parameter", unknowns[0], known)
    if isinstance(parameters.get("sampler"), str):
        parameters["sampler"] = make_for("balance", parameters["sampler"], {}, seed=0)
    if isinstance(parameters.get("estimator"), str):
        parameters["estimator"] = make_model(parameters["estimator"], numeric)
    last.set_params(**parameters)
    return model


def _imported_model(path: str, parameters: dict[str, Any]) -> Any:
    try:
        cls = resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"Cannot import {path}: {error}. Check its spelling and its capitals, and that its "
            "package is installed or its folder is in PYTHONPATH."
        ) from None
    if not (isinstance(cls, type) and hasattr(cls, "fit") and hasattr(cls, "predict")):
        raise InputError(f"{path} is no model. Name a class that has fit and predict.")
    quiet = {"verbose": -1} if path.startswith("lightgbm.") else {}  # it reports on every fit
    try:
        return cls(**quiet | parameters)
    except TypeError as error:
        raise InputError(f"Cannot make {path}: {error}.") from None


def target_kinds(model: Any) -> TargetKind:
    """What a model can predict. A name stands for both a classifier and a regressor."""
    if isinstance(model, str) and is_import_path(parse_spec(model)[0]):
        model = make_model(model, numeric=False)
    if hasattr(model, "__sklearn_tags__") and not isinstance(model, type):
        if is_regressor(model):
            return TargetKind.NUMBER
        if is_classifier(model):
            return TargetKind.CLASSES | TargetKind.LABELS
    return TargetKind.CLASSES | TargetKind.NUMBER | TargetKind.LABELS


def check_size(data: Data, models: Iterable[Any]) -> None:
    """Refuse so many classes that their probabilities would fill the memory."""
    n_classes = len(target_of(data).classes)
    parts = [type(part).__name__ for model in models for part in parts_of(model)]
    has_forest = any("Forest" in name or "Trees" in name for name in parts)
    limit = MAX_FOREST_CELLS if has_forest else MAX_CELLS
    if n_classes > MANY_CLASSES and len(data) * n_classes > limit:
        fits_without = has_forest and len(data) * n_classes <= MAX_CELLS
        other = ", a model that is no forest (--model knn)" if fits_without else ""
        raise InputError(
            f"{len(data):,} rows of {n_classes:,} classes would need gigabytes of memory. Use at "
            f"most {limit // n_classes:,} rows{other}, or set some classes against the rest "
            "(--positive). If the target is a number, name it in --numeric."
        )


def kind_of(target: Target) -> str:
    """numeric, labels, skewed or even."""
    if target.kind is TargetKind.LABELS:
        return "labels"
    if target.is_numeric:
        return "numeric"
    counts = target.counts[target.counts > 0]
    return "skewed" if counts.max() >= SKEWED_FROM * counts.min() else "even"


def make_measure(given: Any, target: Target, is_cut: bool = False) -> Measure:
    """The measure for a spec such as `f_beta:beta=2`, a scorer or a function; or the default."""
    is_own = callable(given) and not isinstance(given, Measure)
    if target.kind is TargetKind.LABELS:
        if is_own:
            raise InputError("With several labels, give the measure by name, such as micro-f1.")
        return label_measure(given or ("average_precision" if is_cut else "f1"))
    if is_own:
        return own_measure(given, target)
    measure = (
        given
        if isinstance(given, Measure)
        else find_measure(given or _default_measure(target, is_cut))
    )
    measure.check_target(target.is_numeric)
    measure.check_options({})
    return measure


def ranking_measures(target: Target) -> tuple[Measure, ...]:
    """Those that no threshold changes, the most telling first."""
    if target.kind is TargetKind.LABELS:
        return label_measure("average_precision"), label_measure("auc")
    names = {"numeric": (), "skewed": ("average_precision", "auc"), "even": ("auc",)}
    return tuple(map(find_measure, names[kind_of(target)]))


def _default_measure(target: Target, is_cut: bool) -> str:
    if target.is_numeric:
        return "rmse"
    if is_cut:
        return ranking_measures(target)[0].name
    if kind_of(target) == "even":
        return "accuracy"
    return "g_mean" if target.counts[target.counts > 0].min() > TINY_CLASS else "balanced_accuracy"
