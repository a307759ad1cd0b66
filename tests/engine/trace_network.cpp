// Writes down what a network makes of a batch, for its PyTorch twin to be compared with.

#include <map>
#include <string>

#include "engine/compute.hpp"
#include "engine/ops/losses.hpp"
#include "engine/optimizer.hpp"
#include "models/objective.hpp"
#include "models/safetensors.hpp"
#include "support/program.hpp"

namespace {

using namespace vqood;

using Named = std::map<std::string, Tensor>;

/// One graph, whose inputs are tensors of one file and whose results go to another.
class Trace {
 public:
  Trace(const StateDict& given, StateDict& results) : given_(&given), results_(&results) {}

  Tensor input(const std::string& name, DType dtype = DType::f32) {
    const std::vector<int> dims(given_->at(name).dims.begin(), given_->at(name).dims.end());
    return inputs_[name] = graph_.input({dims.at(0), dims.at(1), dims.at(2), dims.at(3)}, dtype);
  }
  /// Nothing, if the file has none.
  Tensor keys() { return given_->contains("keys") ? input("keys", DType::i32) : Tensor(); }

  void score(Device& device, const Named& named) {
    run({device, graph_, tensors_of(named)}, named);
  }

  void train(Parameters& parameters, const std::vector<LossTerm>& terms, Named named) {
    for (const LossTerm& term : terms) named.emplace(term.name, term.per_slice);
    Optimizer optimizer(parameters, 0);
    run(optimizer.compile(terms.front().per_slice, tensors_of(named)), named);
    for (const auto& [name, gradient] : optimizer.gradients())
      (*results_)["gradient." + name] = gradient;
  }

 private:
  static Tensors tensors_of(const Named& named) {
    Tensors tensors;
    for (const auto& [name, tensor] : named) tensors.push_back(tensor);
    return tensors;
  }

  void run(Program program, const Named& named) {
    for (const auto& [name, tensor] : inputs_) {
      const std::vector<float>& values = given_->at(name).values;
      if (tensor.dtype() == DType::f32) {
        program.write<float>(tensor, values);
      } else {
        program.write<int>(tensor, std::vector<int>(values.begin(), values.end()));
      }
    }
    program.run();
    for (const auto& [name, tensor] : named) {
      const auto [n, h, w, c] = tensor.shape();
      (*results_)[name] = {{n, h, w, c}, program.read(tensor)};
    }
  }

  const StateDict* given_;
  StateDict* results_;
  Graph graph_;
  Named inputs_;
};

/// With those that the file's metadata name.
LossWeights changed(LossWeights weights, const TensorFile& file) {
  for (const auto& [name, value] : file.metadata)
    weights.*loss_weight_names().at(name) = std::stof(value);
  return weights;
}

void train_autoencoder(const Detector& detector, const TensorFile& file, StateDict& results) {
  Autoencoder autoencoder(detector.parameters().device(), file.tensors);
  Trace trace(file.tensors, results);
  const Tensor x = trace.input("x");
  const Tensor frame = trace.input("frame");
  const Original original{x, detector(x, Mode::frozen).features, frame, frame};
  const Reconstruction made = autoencoder(x, Mode::training);
  const LossWeights weights = changed(LossWeights::of(autoencoder.size().kind), file);
  trace.train(autoencoder.parameters(),
              autoencoder_loss_terms(made, compare(detector, original, made.image), weights),
              {{"image", made.image}});
}

void train_detector(Detector& detector, const TensorFile& file, StateDict& results) {
  Trace trace(file.tensors, results);
  const Detection found = detector(trace.input("x"), Mode::training, {trace.keys()});
  const Truth truth{trace.input("target", DType::i32), trace.input("frame"),
                    trace.input("outlier")};
  trace.train(detector.parameters(), detector_loss_terms(found, truth, changed({}, file)),
              {{"logits", found.logits}});
}

void score_detector(const Detector& detector, const TensorFile& file, StateDict& results) {
  constexpr int passes = 10;
  Trace trace(file.tensors, results);
  const Tensor x = trace.input("x");
  const Tensor keys = trace.keys();
  const Detection found = detector(x, Mode::frozen, {keys, keys ? passes : 1});
  const Consensus mean = consensus({found.logits}, x.shape().n);
  Named named{{"mean_logits", mean.logits}, {"entropy", mean.entropy}};
  if (found.anomaly.anomaly) {
    named["scores"] = anomaly_scores(found, trace.input("frame"));
    named["map"] = found.anomaly.probability;
  }
  trace.score(detector.parameters().device(), named);
}

void trace_file(const std::filesystem::path& in, const std::filesystem::path& out) {
  const Compute compute = open_compute({});
  const TensorFile file = read_safetensors(in);
  Detector detector(*compute.device, file.tensors);
  TensorFile results;
  if (has_saved(file.tensors, "vqvae.", "")) {
    train_autoencoder(detector, file, results.tensors);
  } else {
    // Scoring first, since training changes the running statistics.
    score_detector(detector, file, results.tensors);
    train_detector(detector, file, results.tensors);
  }
  PendingFile pending(out);
  write_safetensors(results, pending);
  pending.commit();
}

}  // namespace

int main(int argc, char** argv) {
  std::filesystem::path in;
  std::filesystem::path out;
  CLI::App app("Traces a network in fp32.", "trace_network");
  app.add_option("IN", in, "Weights, a batch, and loss weights as metadata")->required();
  app.add_option("OUT", out)->required();
  return run_program(app, argc, argv, [&] {
    trace_file(in, out);
    return true;
  });
}
