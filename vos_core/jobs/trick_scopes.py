"""Tricks that suit one kind of model, each with the module that defines that kind.

A model with no layer from that module is never offered the trick (runtime/tricks.py). So a job that cannot build such a
layer is not keyed by it (reach.py). A trick that is not listed is offered to every model, and is in every key.
"""

TRICK_SCOPES = {
    "vos_core.runtime.bf16_search.use_bf16_search": "vos_core.models.feelvos_matching",
    "vos_core.runtime.depthwise_gradient.use_depthwise_gradient": "vos_core.models.feelvos",
    "vos_core.runtime.mix_first.use_mix_first": "vos_core.models.decoder",
    "vos_core.runtime.sam2.store_sam2_in_bf16": "vos_core.models.sam2",
    "vos_core.runtime.sam2.use_fast_sam2": "vos_core.models.sam2",
    "vos_core.runtime.shared_affinity.use_shared_affinity": "vos_core.models.stm",
}
