"""nilearn's masker and FastICA. It makes no z maps, clusters or test of the task."""

import nibabel as nib
import numpy as np
from nilearn.maskers import NiftiMasker
from sklearn.decomposition import FastICA


def run(file, _events, **_):
    stored = nib.load(file)
    data = stored.get_fdata(dtype=np.float32)
    mean, volumes, tr_s = data.mean(axis=3), data.shape[3], stored.header.get_zooms()[3]
    mask = nib.Nifti1Image((mean > mean.mean() / 2).astype(np.uint8), stored.affine)
    # The drift as cosines is far faster than nilearn's filter.
    orders = np.arange(1, int(2 * volumes * tr_s / 128) + 1)
    drift = np.cos(np.pi / volumes * np.outer(np.arange(volumes) + 0.5, orders))
    masker = NiftiMasker(mask, smoothing_fwhm=6, standardize=None)
    X = masker.fit_transform(nib.Nifti1Image(data, stored.affine), confounds=drift)
    model = FastICA(20, whiten_solver="eigh", random_state=0)
    model.fit_transform((X - X.mean(axis=0)).T)
    return {"time_courses": model.mixing_.T}
