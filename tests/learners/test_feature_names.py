import numpy as np
import pandas as pd
import pytest

from pie_dist import CBS, ICEL, IDS, SCA, SVM, Logit

X = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"])
y = (X["a"] > X["b"]).to_numpy(int)


@pytest.mark.parametrize("learner", [SVM(), SVM(kernel="rbf"), SCA(), CBS(), Logit()])
def test_columns_in_another_order_are_refused_as_scikit_learn_does(learner):
    model = learner.fit(X, y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.score(X, y) > 0.8
    for other in (X[["b", "a"]], X.rename(columns={"b": "c"})):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(other)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X.to_numpy())
    assert not hasattr(model.fit(X.to_numpy(), y), "feature_names_in_")


@pytest.mark.parametrize(("learner", "table"), [(IDS(), X), (ICEL(), (X > 0.4).astype(int))])
def test_players_in_another_order_are_refused(learner, table):
    with pytest.raises(ValueError, match="feature names should match"):
        learner.fit(table).score(table[["b", "a"]])
