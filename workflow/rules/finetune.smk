rule finetune:
    """One model for all first frames of the evaluated split."""
    input:
        launch.job("finetune"),
    output:
        launch.stamp("finetune"),
    log:
        launch.log("finetune"),
    priority: launch.priority("finetune")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule finetune_video:
    """One model per video."""
    input:
        launch.job("finetune_video"),
    output:
        launch.stamp("finetune_video"),
    log:
        launch.log("finetune_video"),
    priority: launch.priority("finetune_video")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN
