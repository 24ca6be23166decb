"""A CUDA device for machines that have none.

The CPU does the arithmetic. Memory that would be on the card is remembered, such tensors say that
they are there, and what CUDA refuses is refused. Real kernels, speed and memory are not tested.
"""

import threading
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.weak import WeakIdKeyDictionary

from graphad.support import devices

CARD = torch.device("cuda", 0)
# These take tensors from both devices, or look at nothing but a shape.
_MAY_MIX = {"copy_", "expand_as", "view_as", "backward", "_has_compatible_shallow_copy_type"}
_MAY_MIX |= {"__set__", "_parse_to", "device"}
_READS_MEMORY = {"numpy", "__array__", "__dlpack__"}
_on_card = WeakIdKeyDictionary()


def _memory(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def is_on_card(tensor):
    return _memory(tensor) in _on_card


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _placed(result, on_card):
    if on_card:
        _on_card.update({_memory(tensor): True for tensor in _tensors(result)})
    return result


def _names_card(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def _on_host(values):
    return tree_map(lambda value: "cpu" if _names_card(value) else value, values)


def _attribute(getter, tensor):
    answers = {"device": CARD, "is_cuda": True, "is_cpu": False}
    name, on_card = getattr(getter.__self__, "__name__", ""), is_on_card(tensor)
    return answers[name] if on_card and name in answers else _placed(getter(tensor), on_card)


def _moved(tensor, *args, **kwargs):
    wanted = is_on_card(tensor)
    for value in (*args, *kwargs.values()):
        if isinstance(value, Tensor | str | torch.device):
            wanted = is_on_card(value) if isinstance(value, Tensor) else _names_card(value)
    moved = tensor.to(*_on_host(args), **_on_host(kwargs))
    if moved is tensor and wanted != is_on_card(tensor):
        moved = tensor.clone()
    return _placed(moved, wanted)


def _check_indexing(tensor, index, *assigned):
    """A tensor on the card takes indices from either device, and one on the host does not."""
    indices = _tensors(index)
    if not is_on_card(tensor) and any(is_on_card(each) and each.ndim for each in indices):
        raise RuntimeError("a tensor on the CPU cannot take indices that are on cuda:0")
    for values in _tensors(assigned):
        if indices and values.ndim and is_on_card(values) != is_on_card(tensor):
            raise RuntimeError("the values to assign are on another device")


def _lands_on_card(name, args, kwargs):
    tensors = _tensors((args, kwargs))
    if not any(map(is_on_card, tensors)):
        return False
    if name in _READS_MEMORY and not kwargs.get("force"):
        raise TypeError("a tensor on cuda:0 cannot be read by NumPy")
    if name in ("__getitem__", "__setitem__"):
        _check_indexing(*args)
        return is_on_card(args[0])
    if name.startswith("new_"):
        return is_on_card(args[0])
    # A single number may stay on the host, unless it is joined to others.
    if any(not is_on_card(each) and (each.ndim or name in ("cat", "stack")) for each in tensors):
        raise RuntimeError(f"{name} was given tensors on both cuda:0 and the CPU")
    return True


class _Placing(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return _attribute(function, args[0])
        if name in _MAY_MIX:
            return function(*args, **kwargs)
        if name == "to":
            return _moved(*args, **kwargs)
        if name in ("cpu", "cuda"):
            return _moved(args[0], name)
        on_card = _lands_on_card(name, args, kwargs)
        if kwargs.get("device") is not None:
            on_card, kwargs["device"] = _names_card(kwargs["device"]), "cpu"
        return _placed(function(*args, **kwargs), on_card)


@contextmanager
def pretend_gpu():
    """Give this thread, and those that it starts, one CUDA device."""
    run = threading.Thread.run

    def run_with_card(thread):
        with _Placing():
            run(thread)

    answers = {
        "is_available": True,
        "is_initialized": True,
        "device_count": 1,
        "current_device": 0,
        "device": nullcontext(),
        "get_rng_state": torch.get_rng_state(),
        "set_rng_state": None,
        "manual_seed": None,
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer: answer))
        # A CUDA build of torch would ask its driver about the card before each optimiser's step.
        if hasattr(torch, "accelerator"):
            stack.enter_context(
                patch.object(torch.accelerator, "current_accelerator", lambda **_: None)
            )
        stack.enter_context(patch.object(threading.Thread, "run", run_with_card))
        stack.callback(devices._fault_in_use.cache_clear)
        stack.enter_context(_Placing())
        yield
