// Branches and calls, and the functions that CUDA's runtime gives a kernel.
#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/from_ptx/decoder.h"
#include "common/emulator/from_ptx/module.h"
#include "common/emulator/printing.h"

namespace emulator::from_ptx {
namespace {

Action branch(Decoder& in) {
  in.ignore({"uni"});
  return [target = in.symbols.target(in.statement, in.operand())](Context& context) {
    context.jump(target);
  };
}

Action branch_by_index(Decoder& in) {
  in.ignore({"idx", "uni"});
  const Slot index = in.source(kU32);
  const std::string_view table = in.operand().name;
  std::vector<size_t> targets;
  for (const Braces* scope = in.statement.scope; scope != nullptr && targets.empty();
       scope = scope->outer) {
    if (!scope->branch_targets.contains(table)) continue;
    for (const Operand& label : scope->branch_targets.at(table))
      targets.push_back(in.symbols.target(in.statement, label));
  }
  return [=](Context& context) {
    if (context.get_u32(index) >= targets.size())
      fail(context.thread, rules::kTrap, "This branches astray.");
    context.jump(targets[context.get_u32(index)]);
  };
}

// The arguments or the results of a call, in the caller's frame.
struct Passed {
  uint64_t offset;
  uint64_t bytes;

  [[nodiscard]] std::byte* in(const Context& context) const {
    return context.to_generic(Space::kLocal, context.frame() + offset);
  }
  [[nodiscard]] const char* pointer(const Context& context) const {
    const char* value = nullptr;
    std::memcpy(static_cast<void*>(&value), in(context), std::min(bytes, sizeof(value)));
    return value;
  }
};

std::vector<Passed> take_passed(Decoder& in) {
  std::vector<Passed> all;
  if (!in.is_at(Operand::Kind::kList)) return all;
  for (const Operand& part : in.operand().parts) {
    const Variable* variable = Symbols::variable(in.statement, part.name);
    if (variable == nullptr || variable->bytes == 0)
      throw NotModelled{"a call with operands that are no .param variables"};
    all.push_back({in.symbols.frame_offset(*variable), variable->bytes});
  }
  return all;
}

// The arguments lie one after another, each aligned to its size.
int print_from_buffer(Context& context, const char* format, const char* arguments) {
  size_t offset = 0;
  return print(context.thread, format, [&](PrintedType type) {
    const size_t bytes = type == PrintedType::kInt ? sizeof(int) : sizeof(uint64_t);
    const char* const at = arguments + (offset + bytes - 1) / bytes * bytes;
    if (!is_readable(context.thread, at) || !is_readable(context.thread, at + bytes - 1)) {
      fail(context.thread, rules::kOperand,
           "This printf has fewer arguments than its format names.");
    }
    uint64_t bits = 0;
    std::memcpy(&bits, at, bytes);
    offset = at + bytes - arguments;
    return bits;
  });
}

Action call_runtime(std::string_view name, const std::vector<Passed>& results,
                    const std::vector<Passed>& arguments) {
  if (name == "vprintf" && arguments.size() == 2) {
    return [=](Context& context) {
      const int count =
          print_from_buffer(context, arguments[0].pointer(context), arguments[1].pointer(context));
      for (const Passed& result : results)
        std::memcpy(result.in(context), &count, std::min(result.bytes, sizeof(count)));
    };
  }
  if (name == "__assertfail" && !arguments.empty()) {
    return [=](Context& context) {
      fail(context.thread, rules::kAssertion,
           fmt::format("`{}` is false.",
                       read_string(context.thread, arguments[0].pointer(context))));
    };
  }
  throw NotModelled{fmt::format("a call of {} in a kernel", name)};
}

Action call(Decoder& in) {
  in.ignore({"uni"});
  const std::vector<Passed> results = take_passed(in);
  const Operand& target = in.operand();
  const std::vector<Passed> arguments = take_passed(in);
  if (in.operands_left() > 0) in.operand();  // the prototype
  const auto& functions = in.symbols.module.file().functions;
  if (const auto named = functions.find(target.name); named == functions.end()) {
    in.symbols.routine.calls_through_pointer = true;
  } else if (named->second.has_body) {
    in.symbols.routine.callees.insert(&named->second);
  } else {
    return call_runtime(target.name, results, arguments);
  }
  return [=, pointer = in.symbols.source(in.statement, target, kU64)](Context& context) {
    const Routine* callee = context.kernel.module.routine_at(context.get(pointer));
    if (callee == nullptr || callee->function->parameters.size() != arguments.size() ||
        callee->function->results.size() < results.size()) {
      fail(context.thread, rules::kTrap, "This calls something that is no function of that kind.");
    }
    const auto pass = [&](std::byte* frame, bool goes_in) {
      const std::vector<Passed>& own = goes_in ? arguments : results;
      for (size_t i = 0; i < own.size(); ++i) {
        const Variable* other =
            (goes_in ? callee->function->parameters : callee->function->results)[i];
        std::byte* const there = frame + callee->frame_offsets.at(other);
        std::memcpy(goes_in ? there : own[i].in(context), goes_in ? own[i].in(context) : there,
                    std::min(own[i].bytes, other->bytes));
      }
    };
    context.call(
        *callee, [&](std::byte* frame) { pass(frame, true); },
        [&](std::byte* frame) { pass(frame, false); });
  };
}

Action return_to_caller(Decoder& in) {
  in.ignore({"uni"});
  return &Context::leave_routine;
}

Action end_thread(Decoder& /*in*/) { return &Context::exit; }

Action trap(Decoder& /*in*/) {
  return [](Context& context) { fail(context.thread, rules::kTrap, "This calls __trap()."); };
}

Action sleep(Decoder& in) {
  in.take_integer_type();
  return [time = in.source(kU32)](Context& context) { context.clock += context.get_u32(time); };
}

// Launches run one after another here, so the earlier one has always finished.
Action control_dependents(Decoder& in) {
  return
      [waits = in.require<bool>({{"wait", true}, {"launch_dependents", false}})](Context& context) {
        if (waits) context.thread.acquire(context.thread.cluster->after_earlier_kernels);
      };
}

}  // namespace

Opcodes control_opcodes() {
  return {
      {"bra", branch},           {"brx", branch_by_index}, {"call", call},
      {"ret", return_to_caller}, {"exit", end_thread},     {"trap", trap},
      {"brkpt", trap},           {"nanosleep", sleep},     {"griddepcontrol", control_dependents}};
}

}  // namespace emulator::from_ptx
