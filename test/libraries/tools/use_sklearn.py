# /// script
# dependencies = ["scikit-learn"]
# ///
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from mcp_box import mcp


def accuracy(model, features, labels):
    return (model.predict(features) == labels).mean()


@mcp.tool
def use_sklearn():
    model = RandomForestClassifier(20, random_state=1)
    return cross_val_score(model, *load_iris(return_X_y=True), scoring=accuracy, n_jobs=2).tolist()
