rule pretrain:
    """Clips made from still images."""
    input:
        launch.job("pretrain"),
    output:
        launch.stamp("pretrain"),
    log:
        launch.log("pretrain"),
    priority: launch.priority("pretrain")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule train:
    """Off-line training, with true previous masks."""
    input:
        launch.job("train"),
    output:
        launch.stamp("train"),
    log:
        launch.log("train"),
    priority: launch.priority("train")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule train_extra:
    """As many more off-line steps as BPTT takes: its fair control."""
    input:
        launch.job("extra"),
    output:
        launch.stamp("extra"),
    log:
        launch.log("extra"),
    priority: launch.priority("extra")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule bptt:
    """Training on its own predictions, with their gradient."""
    input:
        launch.job("bptt"),
    output:
        launch.stamp("bptt"),
    log:
        launch.log("bptt"),
    priority: launch.priority("bptt")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN
