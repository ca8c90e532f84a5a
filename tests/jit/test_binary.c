/* Compiling with the real NVRTC, reading its log, and keeping the cubins. */
#include "jit/build.h"
#include "jit/counters.h"
#include "tests/support/device.h"
#include "tests/support/toy_sources.h"

static const struct binary *built(const char *arch, int code, enum toy_flaw flaw)
{
    struct recipe recipe = toy_recipe(arch, code, flaw);
    const struct binary *binary = NULL;
    assert_ok(build_one(&recipe, &binary));
    return binary;
}

/* How many compiles a process that starts now would need for this kernel. */
static long compiles_for(const char *arch)
{
    binary_release_all();
    long before = counter_read(COUNTER_COMPILED);
    built(arch, 1, TOY_SOUND);
    return counter_read(COUNTER_COMPILED) - before;
}

TEST(the_log_gives_the_hungriest_kernels_needs)
{
    struct binary binary = {0};
    binary_read_log(&binary,
                    "ptxas info    : 0 bytes gmem\n"
                    "ptxas info    : Compiling entry function 'gemm' for 'sm_90a'\n"
                    "ptxas info    : Function properties for gemm\n"
                    "ptxas         .     144 bytes stack frame, 136 bytes spill stores, "
                    "152 bytes spill loads\n"
                    "ptxas info    : Used 168 registers, used 2 barriers, 1024 bytes smem\n"
                    "ptxas info    : Compiling entry function 'reduce' for 'sm_90a'\n"
                    "ptxas         .     0 bytes stack frame, 0 bytes spill stores, "
                    "0 bytes spill loads\n"
                    "ptxas info    : Used 32 registers, used 0 barriers\n");
    assert_int_equal(binary.registers, 168);
    assert_int_equal(binary.spill_bytes, 136);
    assert_false(binary.degraded);
}

TEST(serialised_wgmma_marks_a_binary_degraded)
{
    struct binary binary = {0};
    binary_read_log(&binary, "ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async "
                             "instructions are serialized due to insufficient register resources "
                             "for the wgmma pipeline in the function 'gemm'\n");
    assert_true(binary.degraded);
}

TEST(what_ptxas_reports_survives_the_store)
{
    for (int pass = 0; pass < 2; pass++) {
        const struct binary *sound = built("sm_90", 1, TOY_SOUND);
        assert_false(sound->degraded);
        assert_int_equal(sound->spill_bytes, 0);
        assert_in_range(sound->registers, 1, 32);
        assert_true(built("sm_90", 1, TOY_DEGRADED)->degraded);
        assert_true(built("sm_90", 1, TOY_SPILLING)->spill_bytes > 0);
        binary_release_all();
    }
}

TEST(a_compile_error_gives_the_file_and_the_compilers_words)
{
    struct recipe recipe = toy_recipe("sm_90", 1, TOY_BROKEN);
    const struct binary *binary = NULL;
    assert_refused(build_one(&recipe, &binary), STATUS_COMPILE, "undeclared_name");
    assert_contains(failure_text(), "toy.cu");
    assert_int_equal(scratch_count(""), 0);
}

TEST(a_kernel_is_compiled_once)
{
    assert_int_equal(compiles_for("sm_90"), 1);
    assert_int_equal(compiles_for("sm_90"), 0);
    assert_ptr_equal(built("sm_90", 1, TOY_SOUND), built("sm_90", 1, TOY_SOUND));
}

TEST(case_3_a_damaged_entry_is_a_miss_and_is_rewritten)
{
    assert_int_equal(compiles_for("sm_90"), 1);
    for (enum damage damage = 0; damage < DAMAGE_KINDS; damage++) {
        file_damage(scratch_file(".cubin", 0).text, damage);
        assert_int_equal(compiles_for("sm_90"), 1);
        assert_int_equal(compiles_for("sm_90"), 0);
    }
    assert_int_equal(scratch_count(""), 1);
}

TEST(case_7_each_architecture_has_its_own_entry)
{
    assert_int_equal(compiles_for("sm_80"), 1);
    assert_int_equal(compiles_for("sm_90"), 1);
    assert_int_equal(compiles_for("sm_80") + compiles_for("sm_90"), 0);
}

TEST(an_entry_under_another_recipes_name_is_a_miss)
{
    assert_int_equal(compiles_for("sm_80") + compiles_for("sm_90"), 2);
    assert_int_equal(rename(scratch_file(".cubin", 0).text, scratch_file(".cubin", 1).text), 0);
    assert_int_equal(compiles_for("sm_80") + compiles_for("sm_90"), 2);
}

TEST(an_edited_header_is_compiled_again)
{
    assert_int_equal(compiles_for("sm_90"), 1);
    toy_edit("arguments.cuh");
    assert_int_equal(compiles_for("sm_90"), 1);
}

static void copy_entry_as(const char *compiler)
{
    struct path path = scratch_file(".cubin", 0);
    size_t size = 0;
    char *entry = file_read(path.text, &size);
    snprintf(strrchr(path.text, '/'), COMPILER_VERSION_SIZE, "/%s.cubin", compiler);
    file_write(path.text, entry, size);
    free(entry);
}

TEST(the_newest_compiler_that_the_driver_runs_is_preferred)
{
    struct recipe recipe = toy_recipe("sm_90", 1, TOY_SOUND);
    built("sm_90", 1, TOY_SOUND);
    copy_entry_as("13.99.1");
    copy_entry_as("13.100.1");
    copy_entry_as("14.0.1");
    binary_release_all();
    const struct binary *binary = binary_find(&recipe, NULL);
    assert_present(binary);
    assert_string_equal(binary->compiler, "13.100.1");
    assert_non_null(binary_find(&recipe, "13.99.1"));
    assert_null(binary_find(&recipe, "14.0.1"));
}

static void assert_ptx_stores(int code, const char *constant)
{
    struct recipe recipe = toy_recipe("sm_90", code, TOY_SOUND);
    struct compilation parts;
    assert_ok(build_compilation(&recipe, NULL, &parts));
    assert_contains(parts.ptx, ".target sm_90a");
    assert_contains(parts.ptx, constant);
    assert_contains(parts.log, " registers");
    assert_memory_equal(parts.cubin, "\177ELF", 4);
    compilation_free(&parts);
}

TEST(ptx_comes_from_the_store_with_the_parameters_in_it)
{
    built("sm_90", 31337, TOY_SOUND);
    long compiled = counter_read(COUNTER_COMPILED);
    assert_ptx_stores(31337, "31337");
    assert_int_equal(counter_read(COUNTER_COMPILED), compiled);
}

TEST(an_unwritable_cache_still_gives_cubins_and_ptx)
{
    scratch_block_cache();
    const struct binary *binary = built("sm_90", 31337, TOY_SOUND);
    assert_ptr_equal(built("sm_90", 31337, TOY_SOUND), binary);
    assert_ptx_stores(31337, "31337");
}

TEST(a_build_hands_out_each_recipe_once_with_its_own_outcome)
{
    enum { COUNT = 6, BROKEN = 2 };
    struct recipe recipes[COUNT];
    for (int i = 0; i < COUNT; i++)
        recipes[i] = toy_recipe("sm_90", i, i == BROKEN ? TOY_BROKEN : TOY_SOUND);
    struct build *build = NULL;
    assert_ok(build_start(recipes, COUNT, &build));
    unsigned seen = 0;
    for (struct built next; build_next(build, &next); seen += 1U << next.index) {
        if (next.index == BROKEN)
            assert_refused(next.status, STATUS_COMPILE, "undeclared_name");
        else
            assert_string_equal(next.binary->recipe.hex, recipe_digest(&recipes[next.index]).hex);
    }
    build_finish(build);
    assert_int_equal(seen, (1U << COUNT) - 1);
}

TEST(finishing_a_build_early_skips_the_rest)
{
    enum { COUNT = 1000 };
    static struct recipe recipes[COUNT];
    for (int i = 0; i < COUNT; i++)
        recipes[i] = toy_recipe("sm_90", i, TOY_SOUND);
    struct build *build = NULL;
    assert_ok(build_start(recipes, COUNT, &build));
    build_finish(build);
    assert_in_range(scratch_count(".cubin"), 0, COUNT / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        device_test(the_log_gives_the_hungriest_kernels_needs),
        device_test(serialised_wgmma_marks_a_binary_degraded),
        device_test(what_ptxas_reports_survives_the_store),
        device_test(a_compile_error_gives_the_file_and_the_compilers_words),
        device_test(a_kernel_is_compiled_once),
        device_test(case_3_a_damaged_entry_is_a_miss_and_is_rewritten),
        device_test(case_7_each_architecture_has_its_own_entry),
        device_test(an_entry_under_another_recipes_name_is_a_miss),
        device_test(an_edited_header_is_compiled_again),
        device_test(the_newest_compiler_that_the_driver_runs_is_preferred),
        device_test(ptx_comes_from_the_store_with_the_parameters_in_it),
        device_test(an_unwritable_cache_still_gives_cubins_and_ptx),
        device_test(a_build_hands_out_each_recipe_once_with_its_own_outcome),
        device_test(finishing_a_build_early_skips_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
