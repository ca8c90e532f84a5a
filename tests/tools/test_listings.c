/* Reading PTX, SASS and ptxas's log, on small texts in their formats. */
#include "tests/support/printed.h"
#include "tools/inspect/highlight.h"
#include "tools/inspect/interleave.h"
#include "tools/inspect/mix.h"
#include "tools/inspect/resources.h"

static const char ptx[] =
    ".global .u32 WARP = 32;\n"
    ".visible .entry sum_more(\n)\n{\n\tld.local.u32 %r1, [%rd1];\n}\n"
    ".extern .func vprintf\n(\n)\n;\n"
    ".visible .entry sum(\n\t.param .u64 p\n)\n{\n"
    "\t.reg .f32 %f<9>;\n"
    "\tld.param.u64 %rd1, [p]; // ld.global; {\n"
    "$L__BB0_1:\n"
    "\t@!%p1 ld.global.v2.f32 {%f1, %f2}, [%rd1];\n"
    "\tld.global.v2.f32 {%f3, %f4}, [%rd1+8];\n"
    "\t{ .reg .pred p; again: mbarrier.try_wait.shared::cta.b64 p, [%r2], 0;\n"
    "@!p bra again;\n}\n"
    "\tcp.async.bulk.commit_group;\n"
    "\tmma.sync.aligned.m16n8k8 {%f1, %f2},\n\t\t{%r3}, {%r4}, {%f1, %f2};\n"
    "\tfma.rn.f32 %f5, %f1, %f2, %f3;\n"
    "}\n";

static const char sass[] =
    "//--------------------- .text.sum                --------------------------\n"
    "                                    // +------------------+-------+---------+\n"
    "                                    // |        GPR       | PRED  |  UGPR   |\n"
    "                                    // |    000000000011  |       |         |\n"
    "                                    // |  # 012345678901  | # 01  | # 0456  |\n"
    "                                    // +------------------+-------+---------+\n"
    "sum:                                // | 9                |       |         |\n"
    "  /*0000*/     LDS.128 R8, [R2] ;   // |  5  :v     ^^^^  |       |         |\n"
    "  /*0010*/ @P0 LDS.128 R4, [UR5] ;  // |  9  :  ^^^^::::  | 1 v   | 1   v   |\n"
    "  /*0020*/     FFMA.FTZ R4, R4, R8 ;// |  9  :  x:::v:::  |       |         |\n"
    "  /*0030*/     NOP;                 // +..................+.......+.........+\n"
    "//--------------------- .text.sum_more           --------------------------\n"
    "  /*0000*/     LDL R1, [R1] ;       // |  1  x            |       |         |\n";

static json_t *mix_of_sum(const char *text, enum language language)
{
    char *kernel = listing_of_kernel(text, language, "sum");
    json_t *mix = mix_of(kernel, language);
    free(kernel);
    assert_present(mix);
    return mix;
}

static const json_t *row_of(const json_t *mix, const char *opcode)
{
    for (size_t i = 0; i < json_array_size(mix); i++)
        if (strcmp(text(json_array_get(mix, i), "opcode"), opcode) == 0)
            return json_array_get(mix, i);
    assert_that(false, "no %s", opcode);
}

static void assert_row(const json_t *mix, const char *opcode, const char *kind, int instructions,
                       int each, int all)
{
    const json_t *row = row_of(mix, opcode);
    assert_string_equal(text(row, "kind"), kind);
    assert_int_equal(count(row, "count"), instructions);
    assert_int_equal(count(row, "registers_each"), each);
    assert_int_equal(count(row, "registers"), all);
}

TEST(ptx_is_counted_by_statement_and_only_in_the_named_kernel)
{
    json_t *mix = mix_of_sum(ptx, LANGUAGE_PTX);
    assert_row(mix, "mma.sync.aligned.m16n8k8", "tensor", 1, 4, 4);
    assert_row(mix, "ld.global.v2.f32", "global", 2, 3, 5);
    assert_row(mix, "mbarrier", "sync", 1, 1, 1);
    assert_row(mix, "cp", "sync", 1, 0, 0);
    assert_row(mix, "fma", "float", 1, 4, 4);
    assert_row(mix, "ld", "other", 1, 1, 1);
    assert_int_equal(mix_count(mix, "bra"), 1);
    assert_int_equal(mix_count(mix, ""), 8);
    json_decref(mix);
}

TEST(an_opcodes_registers_in_sass_include_those_that_it_does_not_name)
{
    json_t *mix = mix_of_sum(sass, LANGUAGE_SASS);
    assert_row(mix, "LDS.128", "shared", 2, 5, 9);
    assert_string_equal(text(row_of(mix, "LDS.128"), "names"), "R2 R4-R11 UR5");
    assert_row(mix, "FFMA", "float", 1, 2, 2);
    assert_int_equal(mix_count(mix, ""), 3);
    json_decref(mix);
}

TEST(opcodes_have_the_same_kinds_in_both_languages)
{
    static const char *const kinds[][3] = {
        {"tensor", "wgmma.mma_async.sync.aligned.m64n8k16", "HGMMA.64x8x16.F32"},
        {"tensor", "mma.sync.aligned.m8n8k4", "DMMA.8x8x4"},
        {"copy", "cp.async.bulk.tensor.3d.shared::cluster.global", "UTMALDG.3D"},
        {"copy", "cp.async.cg.shared.global", "LDGSTS.E.BYPASS.128"},
        {"local", "st.local.u32", "STL.64"},
        {"shared", "ldmatrix.sync.aligned", "LDSM.16.M88.4"},
        {"shared", "ld.volatile.shared.f32", "STS"},
        {"global", "ld.global.nc.u32", "LDG.E"},
        {"sync", "cp.async.bulk.wait_group.read", "LDGDEPBAR"},
        {"sync", "wgmma.fence.sync.aligned", "WARPGROUP.ARRIVE"},
        {"float", "add.rn.bf16x2", "HFMA2.BF16_V2"},
        {"float", "fma.rn.f16x2", "HFMA2.MMA"},
        {"other", "add.s32", "LDC.64"},
        {"other", "redux.sync.add.s32", "REDUX"},
    };
    for (int i = 0; i < COUNT_OF(kinds); i++)
        for (int j = 1; j < 3; j++)
            assert_string_equal(mix_kind(kinds[i][j], strlen(kinds[i][j])), kinds[i][0]);
}

static void assert_made(char *made, const char *expected)
{
    assert_present(made);
    assert_string_equal(made, expected);
    free(made);
}

TEST(unnumbered_code_keeps_its_constants_and_shapes)
{
    assert_made(listing_unnumbered("$L__BB1_19:\n\n\tadd.s32 %r12, %rd3, 512; // why\n"),
                "$L__BB:\nadd.s32 %r, %rd, 512;\n");
    assert_made(listing_unnumbered("  /*0bf0*/ @!P0 R2UR.64 UR4, R88.reuse, `(.L_x_7) ; /* 0x1 */"),
                "@!P R2UR.64 UR, R.reuse, `(.L_x_) ;\n");
}

static void assert_woven(const char *listing, enum language language, const char *expected)
{
    json_t *sources = json_pack("{ss ss ss}", "k.cu", "one\r\n  two\r\nthree", "sub/k.cu", "deeper",
                                "device/w.cuh", "wrapper\nwrapped");
    assert_made(interleave(listing, language, sources), expected);
    json_decref(sources);
}

TEST(an_instruction_from_the_vocabulary_is_put_down_to_its_caller)
{
    assert_woven("\t.loc\t1 2 5\n"
                 "\t.loc\t2 1 1, function_name $L__a, inlined_at 1 2 5\n"
                 "\t.loc\t2 2 1, function_name $L__b, inlined_at 2 1 1\n"
                 "\tmma;\n"
                 "\t.loc\t1 2 9\n\tadd;\n"
                 "\t.loc\t3 1 1, function_name $L__c, inlined_at 1 3 1\n\tmul;\n"
                 "\t.loc\t1 99 1\n\tret;\n"
                 "\t.file\t1 \"/a b/k.cu\"\n\t.file\t2 \"/a b/device/w.cuh\"\n"
                 "\t.file\t3 \"/a b/sub/k.cu\"\n\t.section\t.debug_str\n\t{\n\t}\n",
                 LANGUAGE_PTX,
                 "// k.cu:2: two\n\tmma;\n\tadd;\n// sub/k.cu:1: deeper\n\tmul;\n"
                 "// k.cu:99: \n\tret;\n");
    assert_woven("\t//## File \"/usr/cuda_fp16.h\", line 7 inlined at \"/x/device/w.cuh\", line 1\n"
                 "\t//## File \"/x/device/w.cuh\", line 1 inlined at \"/x/k.cu\", line 3\n"
                 "\t//## File \"/x/k.cu\", line 3 inlined at \"/x/k.cu\", line 1\n"
                 "\t//## File \"/x/k.cu\", line 1\n"
                 " /*0000*/ HMMA ;\n"
                 "\t//## File \"/x/k.cu\", line 1\n"
                 " /*0010*/ EXIT ;\n",
                 LANGUAGE_SASS,
                 "// k.cu:3: three\n /*0000*/ HMMA ;\n// k.cu:1: one\n /*0010*/ EXIT ;\n");
}

TEST(a_path_beyond_ascii_keeps_its_lines)
{
    json_t *sources = json_pack("{ss}", "/caf\303\251/k.cu", "one");
    assert_made(interleave("\t.loc\t1 1 1\n\tret;\n\t.file\t1 \"/caf\\303\\251/k.cu\"\n",
                           LANGUAGE_PTX, sources),
                "// k.cu:1: one\n\tret;\n");
    assert_made(interleave("\t//## File \"/caf\\303\\251/k.cu\", line 1\n /*0000*/ EXIT ;\n",
                           LANGUAGE_SASS, sources),
                "// k.cu:1: one\n /*0000*/ EXIT ;\n");
    json_decref(sources);
}

TEST(highlighted_code_stays_text_even_if_it_is_malformed)
{
    static const char *const texts[] = {"a<b> \"<u>", "/* <u>", "// <u>", "'\\", "#<u>", "@<u>"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        char *html = NULL;
        size_t size = 0;
        FILE *out = open_memstream(&html, &size);
        highlight_source(out, texts[i]);
        char *assembly = highlight_assembly(texts[i], "PTX");
        fputs(assembly, out);
        free(assembly);
        fclose(out);
        assert_lacks(html, "<u>");
        assert_true(size > 2 * strlen(texts[i]));
        free(html);
    }
}

static struct block small_block(const struct problem *problem, const struct target *target,
                                const struct variant *variant)
{
    (void)problem, (void)target, (void)variant;
    return (struct block){"small", 96, 1000};
}

TEST(resources_are_those_of_the_main_kernel)
{
    static const char log[] = "Compiling entry function 'large' for 'sm_80'\n"
                              " 24 bytes stack frame, 16 bytes spill stores, 8 bytes spill loads\n"
                              "Used 255 registers, used 1 barriers\n"
                              "Compiling entry function 'small' for 'sm_80'\n"
                              " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
                              "Used 30 registers, used 1 barriers, 4096 bytes smem\n";
    struct family family = {.block = small_block};
    struct resources told = resources_of(&(struct variant){&family}, NULL, NULL, log);
    assert_int_equal(told.registers, 30);
    assert_int_equal(told.shared_bytes, 5096);
    assert_int_equal(told.spill_bytes + told.stack_bytes, 0);

    family.block = NULL;
    struct resources guessed = resources_of(&(struct variant){&family}, NULL, NULL, log);
    json_t *described = resources_json(&guessed, NULL);
    assert_string_equal(text(described, "kernel"), "large");
    assert_int_equal(count(described, "spill_bytes"), 16);
    assert_int_equal(count(described, "stack_bytes"), 24);
    assert_true(json_is_null(member(described, "occupancy")));
    json_decref(described);
}

TEST(occupancy_names_the_tightest_limit)
{
    static const struct {
        const char *arch;
        int threads, registers, shared_bytes, blocks;
        const char *limit;
        int barriers;
    } cases[] = {
        {"sm_90", 256, 32, 0, 8, "warps"},
        {"sm_90", 256, 33, 0, 6, "registers"},
        {"sm_90", 160, 96, 0, 4, "registers"},
        {"sm_90", 32, 16, 0, 32, "blocks"},
        {"sm_90", 128, 32, 115712, 2, "shared memory"},
        {"sm_90", 128, 32, 115713, 1, "shared memory"},
        {"sm_90", 128, 32, 0, 4, "barriers", 16},
        {"sm_80", 128, 32, 0, 16, "warps", 16},
        {"sm_86", 1024, 32, 0, 1, "warps"},
        {"sm_75", 64, 32, 32768, 2, "shared memory"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct target target;
        assert_ok(target_from_arch(cases[i].arch, &target));
        struct resources resources = {.threads = cases[i].threads,
                                      .registers = cases[i].registers,
                                      .shared_bytes = cases[i].shared_bytes,
                                      .barriers = cases[i].barriers};
        struct occupancy occupancy = resources_occupancy(&resources, &target);
        assert_int_equal(occupancy.blocks, cases[i].blocks);
        assert_string_equal(occupancy.limit, cases[i].limit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ptx_is_counted_by_statement_and_only_in_the_named_kernel),
        cmocka_unit_test(an_opcodes_registers_in_sass_include_those_that_it_does_not_name),
        cmocka_unit_test(opcodes_have_the_same_kinds_in_both_languages),
        cmocka_unit_test(unnumbered_code_keeps_its_constants_and_shapes),
        cmocka_unit_test(an_instruction_from_the_vocabulary_is_put_down_to_its_caller),
        cmocka_unit_test(a_path_beyond_ascii_keeps_its_lines),
        cmocka_unit_test(highlighted_code_stays_text_even_if_it_is_malformed),
        cmocka_unit_test(resources_are_those_of_the_main_kernel),
        cmocka_unit_test(occupancy_names_the_tightest_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
