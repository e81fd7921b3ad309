"""The metrics that keep counts for each class or output."""

import numpy as np
import pytest

from minigrad import metrics


def test_a_multi_label_auc_is_the_mean_of_its_columns_for_a_large_batch_too():
    rng = np.random.default_rng(0)
    p = rng.uniform(size=(3000, 2))
    y = rng.uniform(size=p.shape) < p ** [1, 4]
    small = [metrics.AUC(), metrics.AUC()]
    for column, metric in enumerate(small):
        for rows in np.split(np.arange(3000), 6):
            metric.update_state(y[rows, column], p[rows, column])
    wanted = np.mean([metric.result().item() for metric in small])
    assert metrics.AUC(multi_label=True)(y, p).item() == pytest.approx(wanted)


def test_of_tied_predictions_the_first_are_the_top_ones():
    assert metrics.Precision(top_k=2)([[0, 1, 1, 1]], [[0.3, 0.3, 0.3, 0.1]]).item() == 0.5


def test_a_prediction_of_nan_spoils_the_score():
    y, p = [[1, 0], [0, 1]], [[np.nan, np.nan], [0.1, 0.9]]
    iou = metrics.MeanIoU(2, sparse_y_true=False, sparse_y_pred=False)
    for metric in (metrics.F1Score("macro"), iou, metrics.BinaryIoU(), metrics.Recall(top_k=1)):
        assert np.isnan(metric(y, p).item())


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: metrics.F1Score()([[1]], [[0.2]]), "threshold=0.5"),
        (lambda: metrics.F1Score()([1, 0], np.eye(2) / 2), "one-hot"),
        (lambda: metrics.MeanIoU(2)([0, 255], [0, 1]), "255.*ignore_class"),
        (lambda: metrics.MeanIoU(2)([0, 1], [0.2, 0.7]), "a prediction is 0.2"),
        (lambda: metrics.MeanIoU(2)([0, 1], np.eye(2)), "sparse_y_pred=False"),
        (lambda: metrics.IoU(2, [2]), "from 0 to 1"),
        (lambda: metrics.Recall(class_id=2)(np.eye(2), np.eye(2)), "class_id=2"),
        (lambda: metrics.AUC(multi_label=True, num_labels=3)(np.eye(2), np.eye(2)), "3 outputs"),
        (lambda: metrics.AUC(label_weights=[1])(np.eye(2), np.eye(2)), "1 label_weights"),
        (lambda: metrics.AUC(9, thresholds=[0.5]), "not both"),
    ],
)
def test_the_error_gives_advice(mistake, advice):
    with pytest.raises(ValueError, match=advice):
        mistake()
