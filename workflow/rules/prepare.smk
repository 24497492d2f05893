rule generate_data:
    """Seeded videos and stills, for a study without a data set."""
    input:
        launch.job("generate"),
    output:
        launch.stamp("generate"),
    log:
        launch.log("generate"),
    retries: 0
    localrule: True
    threads: 1
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule download_data:
    """An official archive, fetched where Snakemake runs: compute nodes need no network."""
    input:
        launch.job("download"),
    output:
        launch.stamp("download"),
    log:
        launch.log("download"),
    retries: 0
    localrule: True
    threads: 1
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule fetch_backbone:
    """ImageNet weights, likewise."""
    input:
        launch.job("backbone"),
    output:
        launch.stamp("backbone"),
    log:
        launch.log("backbone"),
    retries: 0
    localrule: True
    threads: 1
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule check_data:
    """Every frame and mask is read before anything is trained or queued."""
    input:
        launch.job("check"),
    output:
        launch.stamp("check"),
    log:
        launch.log("check"),
    retries: 0
    localrule: True
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN


rule pack_data:
    """A training set is indexed, and decoded once if it fits."""
    input:
        launch.job("pack"),
    output:
        launch.stamp("pack"),
    log:
        launch.log("pack"),
    priority: launch.priority("pack")
    threads: launch.threads
    resources:
        cpus=lambda wildcards, threads: threads,
    shell:
        RUN
