"""Tests of tests/cli that the machine has the tools and the time for."""

BORROWED = {
    "test_walker": ["EveryInstruction"],
    "test_symbol_tables": [
        "SymbolTables.test_the_running_kernel",
    ],
    "test_record_bpf": [
        "Exact.test_ticks_in_the_kernel",
        "Exact.test_from_an_alternate_signal_stack_back_to_the_threads_own",
        "Exact.test_a_coroutine_is_exact_while_shallow_and_joined_when_deep",
    ],
    "test_record_ptrace": [
        "Harm.test_waits_neither_fail_nor_end_early",
        "Harm.test_calls_that_are_short_by_nature_stay_so",
        "Harm.test_calls_for_several_things_return_them_all",
        "Harm.test_a_full_stack_is_not_overrun_and_the_short_read_is_reported",
        "Harm.test_signals_arrive_once_and_as_sent",
        "Harm.test_setuid_programs_keep_their_privilege",
        "Waits.test_each_wait_has_its_stack_and_reason_and_all_add_up",
    ],
    "test_record_waits": [
        "Launched.test_the_waits_of_truth_are_what_it_measured",
        "Launched.test_a_read_write_lock_is_one_lock_and_a_wait_for_a_signal_comes_last",
    ],
    "test_record_wakers": ["Links.test_a_command_in_every_build"],
    "test_record_zones": [
        "Perf.test_each_call_arrives",
        "Perf.test_children_have_their_own_ids_and_nothing_comes_twice",
        "Perf.test_zones_agree_with_samples_and_the_clock",
        "Ptrace.test_each_call_arrives",
    ],
    "test_record_heap": [
        "Exact.test_every_block_is_counted_once_with_its_whole_stack",
        "Exact.test_new_and_delete",
        "Exact.test_a_plugin_keeps_its_own_new",
        "Exact.test_a_program_with_musl",
        "Exact.test_signal_handlers_that_interrupt_the_recording",
        "Exact.test_the_library_asks_for_nothing_that_an_old_glibc_lacks",
        "Stretches.test_pools_and_zones_of_the_header",
        "Refusals.test_libraries_that_call_past_wick_are_named_and_found_by_their_callers_runpath",
    ],
    "test_record_heap_sandbox": [
        "Sandbox.test_a_filter_that_would_kill_costs_the_rest_of_the_heap_and_not_the_program",
        "Sandbox.test_a_filter_of_other_calls_costs_nothing",
    ],
    "test_record_go": ["Perf", "Bpf", "Ptrace"],
}


def load_tests(loader, tests, pattern):
    return loader.loadTestsFromNames(
        f"{module}.{name}" for module, names in BORROWED.items() for name in names
    )
