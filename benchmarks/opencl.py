"""The OpenCL back end, on the best device that works. The case `gpu` needs a GPU, and PyTorch for its peers."""

import numpy as np
from harness import main, row, timed
from problems import noisy

from kernsift import StreamingRelevanceClassifier
from kernsift.compare import RBF
from kernsift.compute.backend import Term
from kernsift.compute.cpu import CPU
from kernsift.compute.devices import open_opencl
from kernsift.compute.forms import Form, Kind
from kernsift.compute.opencl import PLAIN
from kernsift.compute.points import Frame, Points
from kernsift.experiments.matrix_steps import naive_product

GAMMA = 0.03


def matrix(size):
    return np.random.default_rng(0).standard_normal((size, size), np.float32)


def fused_problem(rows, objects):
    random, forms = np.random.default_rng(0), [Form(Kind.RBF, GAMMA)]
    X = random.normal(size=(rows, 28))
    points = Frame.around(X[:1000], forms, allowance=1).place(X)
    return Term(forms, points, points[:objects], random.normal(size=(1, objects, 1)))


def any_device():
    """A processor's OpenCL driver uses every core, so give --threads that number."""
    opencl, A, term = open_opencl(), matrix(1024), fused_problem(200_000, 2000)
    ours, naive = timed(lambda: opencl.product(A, A), 5)[0], timed(lambda: naive_product(A, A), 2)[0]
    row(
        f"{opencl.name}: product at 1,024",
        seconds=ours,
        times_naive=naive / ours,
        blas_seconds=timed(lambda: CPU.product(A, A), 5)[0],
    )
    ours, numpy = timed(lambda: opencl.apply(term), 4)[0], timed(lambda: CPU.apply(term), 4)[0]
    row(f"{opencl.name}: fused, 28 features", seconds=ours, share_of_numpy_time=ours / numpy)


def gpu():
    opencl = open_opencl()
    if not opencl.device.gpu:
        print(f"no GPU: the best device is {opencl.name}, so nothing was measured")
        return
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False

    def on_torch(function):
        return timed(lambda: (function(), torch.cuda.synchronize()), 5)[0]

    # Both products are timed on operands that are already on the device.
    A, zeros = matrix(8192), np.zeros(8192, np.float32)
    operands = [opencl.operand(Points(A, zeros, zeros), slice(0, len(A)), left) for left in (True, False)]
    ours, _ = timed(lambda: (opencl.launch(PLAIN, *operands, A.dtype), opencl.device.queue.finish()), 5)
    resident = torch.from_numpy(A).cuda()
    row(
        f"{opencl.name}: product at 8,192", seconds=ours, share_of_cublas=on_torch(lambda: resident @ resident.T) / ours
    )

    term = fused_problem(1_000_000, 10_000)
    rows, objects, weights = (
        torch.from_numpy(a.astype(np.float32)).cuda() for a in (term.rows.values, term.objects.values, term.weights[0])
    )
    lengths = objects.square().sum(1)

    def blocked():
        squares = (
            torch.addmm(lengths, block, objects.T, alpha=-2).add_(block.square().sum(1, keepdim=True))
            for block in rows.split(32_768)
        )
        return torch.cat([square.mul_(-GAMMA).exp_() @ weights for square in squares]).cpu()

    ours, scores = timed(lambda: opencl.apply(term), 5)
    row(
        "fused, 1,000,000 x 28 by 10,000",
        seconds=ours,
        times_pytorch=on_torch(blocked) / ours,
        difference=float(np.abs(scores - blocked().numpy()).max()),
    )

    X, y = noisy(10_000_000)
    times = {
        device: timed(lambda: StreamingRelevanceClassifier([RBF(GAMMA)], 2000, device=device).fit(X, y), 2)[0]
        for device in ("opencl", "cpu")
    }
    row("streaming, 10,000,000 x 18", seconds=times["opencl"], times_cpu=times["cpu"] / times["opencl"])


if __name__ == "__main__":
    main(any_device, gpu)
