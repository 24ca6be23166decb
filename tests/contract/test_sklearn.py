import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import graphad
from helpers import SAMPLES, planted


@parametrize_with_checks(
    [graphad.TableDetector(epochs=1, false_alarm_rate=0.1)],
    expected_failed_checks=lambda _: {
        "check_outliers_fit_predict": "fit_predict leaves each record out, and predict cannot"
    },
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline():
    train, _, odd = map(np.array, planted("table"))
    pipeline = make_pipeline(RobustScaler(), graphad.TableDetector(epochs=2)).fit(train)
    assert pipeline.predict([[0, 0, 0, 0], *odd]).tolist() == [1, -1, -1]


def test_model_search_with_the_scorer_on_a_data_set():
    data = graphad.read(SAMPLES / "candidates.csv")
    truth = data.labels == "1"
    split = [(np.flatnonzero(~truth[:60]), np.arange(60, 100))]
    search = GridSearchCV(
        graphad.MoleculeDetector(epochs=1),
        {"layers": [1, 2]},
        scoring=graphad.auroc_scorer,
        cv=split,
    )
    assert search.fit(data, truth).best_score_ > 0.8
