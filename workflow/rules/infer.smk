rule infer:
    """A palette PNG for every frame."""
    input:
        launch.job("infer"),
    output:
        launch.stamp("infer"),
    log:
        launch.log("infer"),
    priority: launch.priority("infer")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule track:
    """The same from an outside tracker."""
    input:
        launch.job("track"),
    output:
        launch.stamp("track"),
    log:
        launch.log("track"),
    priority: launch.priority("track")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN
