"""Training on the GPU versus all CPU cores of its host."""

import os

import numpy as np
import torch
from inputs import InputCache
from processes import measure_process, time_training
from report import format_score_pairs, print_header, print_row, score_with_wordkin
from word2vec import REFERENCE_OPTIONS, TRAINERS, build_softmax_corpus, build_train_command

import wordkin
from wordkin.jit.threads import resolve_thread_count

GPU_OPTIONS = REFERENCE_OPTIONS | {"dim": 128}


def compare_devices(arguments, label, corpus, options, run_count=3):
    time_training(corpus, device="cuda", **options | {"epochs": 1})  # warm-up: compiles the kernels
    gpu_runs = [time_training(corpus, device="cuda", **options) for _ in range(run_count)]
    gpu_throughput, gpu_seconds = np.median([run[:2] for run in gpu_runs], axis=0)
    gpu_scores = np.mean([score_with_wordkin(arguments, run[2]) for run in gpu_runs], axis=0)
    cpu_throughput, _, cpu_vectors = time_training(corpus, **options)
    print_row(
        label,
        f"{gpu_throughput / 1e6:.3g}",
        f"{gpu_seconds:.2f}",
        f"{cpu_throughput / 1e6:.3g}",
        *format_score_pairs(gpu_scores, score_with_wordkin(arguments, cpu_vectors)),
    )


def benchmark_gpu(arguments):
    thread_count = resolve_thread_count(None)
    print(f"\n{torch.cuda.get_device_name()}, and {thread_count} cores")
    corpus = wordkin.Corpus.read(arguments.corpus, tokenizer="whitespace")
    print_header("Job", "GPU, M tokens/s", "Call s", "CPU, M tokens/s", "Analogies", "Similarity")
    for trainer in TRAINERS:
        compare_devices(arguments, ", ".join(trainer.values()), corpus, GPU_OPTIONS | trainer)
    compare_devices(arguments, "defaults", corpus, {})
    softmax_corpus = build_softmax_corpus(arguments)
    softmax_options = GPU_OPTIONS | {"loss": "softmax", "epochs": 1}
    compare_devices(arguments, "full softmax", softmax_corpus, softmax_options, run_count=1)

    def print_process_time(label, path, env=None, **overrides):
        output = arguments.temp_directory / "model.wk"
        command = build_train_command(path, output, dim=128, **overrides)
        run = measure_process(*command, f"--threads={thread_count}", env=env)
        print_row(label, f"{run.seconds:.1f}")

    cold_cache_env = os.environ | {"TRITON_CACHE_DIR": str(arguments.temp_directory / "triton")}
    print_header("Whole process", "Seconds")
    print_process_time("CPU", arguments.corpus)
    print_process_time("GPU, cold compile", arguments.corpus, cold_cache_env, device="cuda")
    print_process_time("GPU", arguments.corpus, device="cuda")
    large_corpus = InputCache(arguments).get_input("10x corpus").path
    print_process_time("GPU, 10x corpus", large_corpus, device="cuda", **{"min-count": 50})
