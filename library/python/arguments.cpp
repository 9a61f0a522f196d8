#include "library/python/arguments.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "library/overlap.h"

namespace nb = nanobind;

namespace stepgemm::python {

namespace {

struct KnownType {
  Type type;
  std::string_view name;
  DLDataType dlpack;
};

constexpr std::array kKnownTypes = {
    KnownType{Type::kE4m3, "float8_e4m3fn", {kDLFloat8_e4m3fn, 8, 1}},
    KnownType{Type::kBf16, "bfloat16", {kDLBfloat, 16, 1}},
    KnownType{Type::kFp16, "float16", {kDLFloat, 16, 1}},
    KnownType{Type::kFp32, "float32", {kDLFloat, 32, 1}},
    KnownType{Type::kInt32, "int32", {kDLInt, 32, 1}},
    KnownType{Type::kInt64, "int64", {kDLInt, 64, 1}},  // only for a layer's ids
};

struct Placed {
  Tensor tensor;
  int device = kEmulator;
};

std::string text(nb::handle object) { return nb::str(object).c_str(); }

std::string device_name(int device) {
  return device == kEmulator ? "cpu" : "cuda:" + std::to_string(device);
}

bool is_usable_rank(int64_t rank) { return rank >= 1 && rank <= Tensor::kMaxRank; }

// The C functions that a class of tensors may publish, as PyTorch does since 2.10.
const DLPackExchangeAPI* find_exchange_api(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* kCapsuleName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), kCapsuleName) == 0) return nullptr;
  const auto* api =
      static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), kCapsuleName));
  const bool is_known = api->header.version.major == DLPACK_MAJOR_VERSION;
  return is_known && api->dltensor_from_py_object_no_sync != nullptr ? api : nullptr;
}

// Remembers the last class, since nearly every tensor is a torch.Tensor. The GIL guards this.
const DLPackExchangeAPI* exchange_api(nb::handle type) {
  static nb::handle last_type;
  static const DLPackExchangeAPI* last_api = nullptr;
  if (type.is(last_type)) return last_api;
  const DLPackExchangeAPI* api = find_exchange_api(type);
  last_api = api;
  std::exchange(last_type, type.inc_ref()).dec_ref();
  return api;
}

// Runs no Python code. It gives up on anything unusual, which read_attributes then explains.
std::optional<DLTensor> view_of(nb::handle object) {
  const DLPackExchangeAPI* const api = exchange_api(object.type());
  DLTensor view;
  if (api == nullptr) return std::nullopt;
  if (api->dltensor_from_py_object_no_sync(object.ptr(), &view) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (!is_usable_rank(view.ndim) || view.strides == nullptr) return std::nullopt;
  if (view.data != nullptr) {
    view.data = static_cast<std::byte*>(view.data) + view.byte_offset;
  } else if (std::count(view.shape, view.shape + view.ndim, 0) == 0) {
    return std::nullopt;
  }
  return view;
}

library::Footprint footprint_of(const DLTensor& view) {
  const auto rank = static_cast<size_t>(view.ndim);
  return {reinterpret_cast<uintptr_t>(view.data),
          view.dtype.bits / CHAR_BIT,
          {view.shape, rank},
          {view.strides, rank}};
}

std::optional<Placed> placed_by(const DLTensor& view) {
  const auto* known = std::ranges::find_if(kKnownTypes, [&](const KnownType& type) {
    return std::memcmp(&type.dlpack, &view.dtype, sizeof(DLDataType)) == 0;
  });
  const bool on_gpu = view.device.device_type == kDLCUDA;
  const bool on_cpu = view.device.device_type == kDLCPU;
  if (known == kKnownTypes.end() || !(on_gpu || on_cpu)) return std::nullopt;

  Placed placed = {.tensor = {}, .device = on_gpu ? view.device.device_id : kEmulator};
  placed.tensor.data = view.data;
  placed.tensor.type = known->type;
  placed.tensor.rank = view.ndim;
  std::copy_n(view.shape, view.ndim, placed.tensor.shape.begin());
  std::copy_n(view.strides, view.ndim, placed.tensor.strides.begin());
  return placed;
}

// Null for a tensor that only stands for others.
const void* address_of(nb::handle object) try {
  return reinterpret_cast<const void*>(nb::cast<uintptr_t>(object.attr("data_ptr")()));
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_RuntimeError)) throw;
  return nullptr;
}

// Such a view has the memory of its base and the opposite values, and DLPack does not tell.
bool is_negated(nb::handle object) {
  static const nb::handle method = PyUnicode_InternFromString("is_neg");
  return object.attr(method)().is(Py_True);
}

// Works with any version of PyTorch, and takes many times as long.
Placed read_attributes(nb::handle object, const std::string& name, bool may_be_int64) {
  if (!nb::hasattr(object, "data_ptr")) {
    throw nb::type_error(
        (name + " must be a torch.Tensor, not " + nb::inst_name(object).c_str()).c_str());
  }
  if (const std::string layout = text(object.attr("layout")); layout != "torch.strided") {
    throw nb::type_error((name + " must be dense, not " + layout).c_str());
  }
  if (nb::cast<bool>(object.attr("is_nested"))) {
    throw nb::type_error((name + " must be dense, not nested").c_str());
  }

  Placed placed;
  const nb::object device = object.attr("device");
  if (const std::string kind = text(device.attr("type")); kind == "cuda") {
    placed.device = nb::cast<int>(device.attr("index"));
  } else if (kind != "cpu") {
    throw std::invalid_argument(name + " must be on cuda or cpu, not on " + kind);
  }

  Tensor& tensor = placed.tensor;
  const std::string dtype = text(object.attr("dtype"));
  tensor.type =
      may_be_int64 && dtype == "torch.int64" ? Type::kInt64 : type_named(dtype, name.c_str());
  tensor.rank = nb::cast<int>(object.attr("ndim"));
  if (!is_usable_rank(tensor.rank)) {
    throw std::invalid_argument(name + " has " + std::to_string(tensor.rank) +
                                " dimensions, and no call takes fewer than 1 or more than 3");
  }
  const nb::object shape = object.attr("shape");
  const nb::object strides = object.attr("stride")();
  for (int i = 0; i < tensor.rank; ++i) {
    tensor.shape[i] = nb::cast<int64_t>(shape[i]);
    tensor.strides[i] = nb::cast<int64_t>(strides[i]);
  }
  tensor.data = address_of(object);
  if (tensor.data == nullptr && nb::cast<int64_t>(object.attr("numel")()) > 0) {
    throw std::invalid_argument(
        name + " has no memory of its own, as under vmap or another transform of torch.func");
  }
  return placed;
}

void* current_stream(const DLPackExchangeAPI* api, int device) {
  void* stream = nullptr;
  if (api != nullptr) {
    if (api->current_work_stream(kDLCUDA, device, &stream) != 0) {
      throw nb::python_error();
    }
    return stream;
  }
  const nb::object current = nb::module_::import_("torch.cuda").attr("current_stream")(device);
  return PyLong_AsVoidPtr(nb::int_(current.attr("cuda_stream")).ptr());
}

}  // namespace

Type type_named(std::string_view dtype, const char* owner) {
  constexpr std::string_view kPrefix = "torch.";
  if (dtype.starts_with(kPrefix)) dtype.remove_prefix(kPrefix.size());
  const auto* known = std::ranges::find(kKnownTypes, dtype, &KnownType::name);
  if (known != kKnownTypes.end() && known->type != Type::kInt64) return known->type;
  throw nb::type_error(
      (std::string(owner) + " is " + std::string(dtype) +
       ", and stepgemm knows only float8_e4m3fn, bfloat16, float16, float32 and int32")
          .c_str());
}

void require_apart(nb::handle output, const char* output_name, nb::handle other,
                   const char* other_name) {
  const auto written = view_of(output);
  const auto read = view_of(other);
  if (written && read && library::overlap(footprint_of(*written), footprint_of(*read))) {
    library::refuse_overlap(output_name, other_name);
  }
}

Tensor Arguments::read(nb::handle object, const char* name, bool may_be_int64) {
  const auto view = view_of(object);
  std::optional<Placed> placed = view ? placed_by(*view) : std::nullopt;
  if (!placed || (placed->tensor.type == Type::kInt64 && !may_be_int64)) {
    placed = read_attributes(object, name, may_be_int64);
  }

  if (first_name_ == nullptr) {
    first_name_ = name;
    device_ = placed->device;
    exchange_ = exchange_api(object.type());
  } else if (placed->device != device_) {
    throw std::invalid_argument(std::string("all tensors must be on one device, but ") +
                                first_name_ + " is on " + device_name(device_) + " and " + name +
                                " on " + device_name(placed->device));
  }
  return placed->tensor;
}

Tensor Arguments::input(nb::handle object, const char* name, const Layout& layout) {
  const Tensor given = read(object, name, layout.may_be_int64);
  if (!needs_copy(given, layout) && !is_negated(object)) return given;
  const nb::object copy =
      object.attr("new_empty_strided")(object.attr("shape"), strides_of_copy(given, layout));
  copy.attr("copy_")(object.attr("detach")());
  copies_.push_back({copy, given, name});
  return read(copy, name, layout.may_be_int64);
}

Tensor Arguments::optional_input(nb::handle object, const char* name, const Layout& layout) {
  return object.is_none() ? Tensor() : input(object, name, layout);
}

Tensor Arguments::output(nb::handle object, const char* name) {
  const Tensor given = read(object, name);
  if (is_negated(object)) {
    throw std::invalid_argument(std::string(name) +
                                " is a negated view: write into a plain tensor");
  }
  // The library sees only the copies, and whether a call is refused must not depend on alignment.
  for (const Copy& copy : copies_) {
    if (library::overlap(library::footprint_of(given), library::footprint_of(copy.original))) {
      library::refuse_overlap(name, copy.name);
    }
  }
  return given;
}

Options Arguments::options() const {
  Options options;
  options.device = device_;
  if (device_ != kEmulator) options.stream = current_stream(exchange_, device_);
  return options;
}

std::shared_ptr<void> Arguments::scratch(int64_t floats) const {
  if (exchange_ == nullptr) return nullptr;
  DLTensor like = {
      .data = nullptr,
      .device = device_ == kEmulator ? DLDevice{kDLCPU, 0} : DLDevice{kDLCUDA, device_},
      .ndim = 1,
      .dtype = {kDLFloat, sizeof(float) * CHAR_BIT, 1},
      .shape = &floats,
      .strides = nullptr,
      .byte_offset = 0};
  DLManagedTensorVersioned* made = nullptr;
  const auto ignore = [](void* /*context*/, const char* /*kind*/, const char* /*message*/) {};
  if (exchange_->managed_tensor_allocator(&like, &made, nullptr, ignore) != 0) return nullptr;
  return {made->dl_tensor.data, [made](void* /*data*/) { made->deleter(made); }};
}

}  // namespace stepgemm::python
