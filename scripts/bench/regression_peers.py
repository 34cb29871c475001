"""River's regressors and "same as last time", behind the part of the learner protocol in use."""

from edged.samples import Answer

NO_INTERVAL = {"lower": None, "upper": None}


class RiverLearner:
    def __init__(self, model):
        self._model = model

    def predict(self, samples):
        return [Answer(self._model.predict_one(each.inputs), NO_INTERVAL) for each in samples]

    def learn(self, samples, targets):
        for sample, target in zip(samples, targets, strict=True):
            self._model.learn_one(sample.inputs, target)

    def stats(self):
        return {}


def forest(seed):
    from river.forest import ARFRegressor

    return RiverLearner(ARFRegressor(seed=seed))


def linear(seed):
    from river import linear_model, preprocessing

    return RiverLearner(preprocessing.StandardScaler() | linear_model.LinearRegression())


class LastValue:
    def __init__(self, seed):
        self._last = None

    def predict(self, samples):
        return [Answer(self._last, NO_INTERVAL) for _ in samples]

    def learn(self, samples, targets):
        self._last = targets[-1]


class OfflineForest:
    """Refitted on everything taught so far, whenever it is asked."""

    def __init__(self, seed):
        self._seed, self._rows, self._targets = seed, [], []

    def learn(self, samples, targets):
        self._rows += [list(sample.inputs.values()) for sample in samples]
        self._targets += targets

    def predict(self, samples):
        from sklearn.ensemble import RandomForestRegressor

        model = RandomForestRegressor(random_state=self._seed).fit(self._rows, self._targets)
        values = model.predict([list(sample.inputs.values()) for sample in samples])
        return [Answer(value, NO_INTERVAL) for value in values]


PEERS = {"arf": forest, "linear": linear, "last-value": LastValue, "offline-forest": OfflineForest}
