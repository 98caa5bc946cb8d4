import pytest
from llvmlite import binding, ir

from seqkit.kernels.vectors import FLUSH_BITS, emit_float_mode_swap


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"])
def test_arm_code_sets_the_flush_to_zero_bit(triple):
    module, int32 = ir.Module(), ir.IntType(32)
    builder = ir.IRBuilder(ir.Function(module, ir.FunctionType(int32, []), "flush").append_basic_block())
    builder.ret(emit_float_mode_swap(builder, "aarch64", int32(-1), int32(FLUSH_BITS["aarch64"])))
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target_machine = binding.Target.from_triple(triple).create_target_machine()
    assembly = target_machine.emit_assembly(binding.parse_assembly(str(module))).lower()
    assert assembly.index("mrs") < assembly.index("#0x1000000") < assembly.index("msr\tfpcr")
