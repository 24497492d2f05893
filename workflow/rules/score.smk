rule score:
    """J, F and G, or a submission where there is no ground truth."""
    input:
        launch.job("score"),
    output:
        launch.stamp("score"),
    log:
        launch.log("score"),
    priority: launch.priority("score")
    retries: 0
    localrule: True
    threads: 1
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN
