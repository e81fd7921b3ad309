"""Keras-like layers, imported as `minigrad.layers`. Each is written with Tensor ops alone.

Begin with `Dense` in core.py, and then read base/ to see what every layer inherits. The other
files hold one family each.

- elementwise.py: activations. regularization.py: dropout and noise.
- normalization.py, group_normalization.py: batch and layer normalisation, and their kin.
  standardization.py: the layer that adapts to a model's inputs.
- convolution.py, pooling.py, global_pooling.py, reshaping.py: layers for images and sequences.
  depthwise.py, transposed.py: other kinds of convolution.
- images/: resizing images, and varying them at random.
- cells.py: the equations of one recurrent step. rnn.py: the loop over time.
  recurrent.py: LSTM and the other layers that make their own cell. conv_lstm.py: one for films.
  stacked_cells.py: several cells as one. wrappers.py: Bidirectional and TimeDistributed.
- merging.py, attention.py: layers with several inputs.
- preprocessing/: layers that turn text and categories into numbers.
- som/: the self-organising map.
- wiring/: the symbolic tensors from which a functional model is made.
"""

from typing import TYPE_CHECKING

from minigrad.common.masks import mask_of as mask_of
from minigrad.common.masks import masked as masked
from minigrad.common.out_of_scope import no_attribute
from minigrad.saving import deserialize as deserialize
from minigrad.saving import serialize as serialize

from .attention import AdditiveAttention as AdditiveAttention
from .attention import Attention as Attention
from .attention import MultiHeadAttention as MultiHeadAttention
from .base import checks as checks
from .base.layer import Layer as Layer
from .base.layer import calling as calling
from .base.layer import parameters as parameters
from .base.tensors import as_tensor as as_tensor
from .base.tensors import map_shapes as map_shapes
from .base.tensors import shape_of as shape_of
from .cells import GRUCell as GRUCell
from .cells import LSTMCell as LSTMCell
from .cells import SimpleRNNCell as SimpleRNNCell
from .cells import SimplifiedGRUCell as SimplifiedGRUCell
from .conv_lstm import ConvLSTM2D as ConvLSTM2D
from .convolution import Conv1D as Conv1D
from .convolution import Conv2D as Conv2D
from .convolution import Conv3D as Conv3D
from .core import Dense as Dense
from .core import Embedding as Embedding
from .core import Identity as Identity
from .core import Lambda as Lambda
from .core import Masking as Masking
from .depthwise import DepthwiseConv1D as DepthwiseConv1D
from .depthwise import DepthwiseConv2D as DepthwiseConv2D
from .depthwise import SeparableConv1D as SeparableConv1D
from .depthwise import SeparableConv2D as SeparableConv2D
from .elementwise import ELU as ELU
from .elementwise import Activation as Activation
from .elementwise import LeakyReLU as LeakyReLU
from .elementwise import PReLU as PReLU
from .elementwise import ReLU as ReLU
from .elementwise import Rescaling as Rescaling
from .elementwise import Softmax as Softmax
from .global_pooling import GlobalAveragePooling1D as GlobalAveragePooling1D
from .global_pooling import GlobalAveragePooling2D as GlobalAveragePooling2D
from .global_pooling import GlobalAveragePooling3D as GlobalAveragePooling3D
from .global_pooling import GlobalMaxPooling1D as GlobalMaxPooling1D
from .global_pooling import GlobalMaxPooling2D as GlobalMaxPooling2D
from .global_pooling import GlobalMaxPooling3D as GlobalMaxPooling3D
from .group_normalization import GroupNormalization as GroupNormalization
from .group_normalization import UnitNormalization as UnitNormalization
from .images.colours import RandomBrightness as RandomBrightness
from .images.colours import RandomContrast as RandomContrast
from .images.moves import RandomFlip as RandomFlip
from .images.moves import RandomRotation as RandomRotation
from .images.moves import RandomTranslation as RandomTranslation
from .images.moves import RandomZoom as RandomZoom
from .images.sizes import CenterCrop as CenterCrop
from .images.sizes import RandomCrop as RandomCrop
from .images.sizes import Resizing as Resizing
from .merging import Add as Add
from .merging import Average as Average
from .merging import Concatenate as Concatenate
from .merging import Dot as Dot
from .merging import Maximum as Maximum
from .merging import Minimum as Minimum
from .merging import Multiply as Multiply
from .merging import Subtract as Subtract
from .merging import add as add
from .merging import average as average
from .merging import concatenate as concatenate
from .merging import dot as dot
from .merging import maximum as maximum
from .merging import minimum as minimum
from .merging import multiply as multiply
from .merging import subtract as subtract
from .normalization import BatchNormalization as BatchNormalization
from .normalization import LayerNormalization as LayerNormalization
from .pooling import AveragePooling1D as AveragePooling1D
from .pooling import AveragePooling2D as AveragePooling2D
from .pooling import AveragePooling3D as AveragePooling3D
from .pooling import MaxPooling1D as MaxPooling1D
from .pooling import MaxPooling2D as MaxPooling2D
from .pooling import MaxPooling3D as MaxPooling3D
from .preprocessing import CategoryEncoding as CategoryEncoding
from .preprocessing import Discretization as Discretization
from .preprocessing import Hashing as Hashing
from .preprocessing import IntegerLookup as IntegerLookup
from .preprocessing import Lookup as Lookup
from .preprocessing import StringLookup as StringLookup
from .preprocessing import Text as Text
from .preprocessing import TextLayer as TextLayer
from .preprocessing import TextVectorization as TextVectorization
from .recurrent import GRU as GRU
from .recurrent import LSTM as LSTM
from .recurrent import SimpleRNN as SimpleRNN
from .recurrent import SimplifiedGRU as SimplifiedGRU
from .regularization import ActivityRegularization as ActivityRegularization
from .regularization import AlphaDropout as AlphaDropout
from .regularization import Dropout as Dropout
from .regularization import GaussianNoise as GaussianNoise
from .regularization import SpatialDropout1D as SpatialDropout1D
from .regularization import SpatialDropout2D as SpatialDropout2D
from .reshaping import Cropping1D as Cropping1D
from .reshaping import Cropping2D as Cropping2D
from .reshaping import Flatten as Flatten
from .reshaping import Permute as Permute
from .reshaping import RepeatVector as RepeatVector
from .reshaping import Reshape as Reshape
from .reshaping import UpSampling1D as UpSampling1D
from .reshaping import UpSampling2D as UpSampling2D
from .reshaping import ZeroPadding1D as ZeroPadding1D
from .reshaping import ZeroPadding2D as ZeroPadding2D
from .rnn import RNN as RNN
from .som import SOM as SOM
from .som import competition as competition
from .stacked_cells import StackedRNNCells as StackedRNNCells
from .standardization import Normalization as Normalization
from .transposed import Conv1DTranspose as Conv1DTranspose
from .transposed import Conv2DTranspose as Conv2DTranspose
from .wiring.inputs import Input as Input
from .wiring.inputs import InputLayer as InputLayer
from .wiring.operation import Operation as Operation
from .wiring.symbolic import Node as Node
from .wiring.symbolic import Symbolic as Symbolic
from .wiring.symbolic import symbols as symbols
from .wrappers import Bidirectional as Bidirectional
from .wrappers import TimeDistributed as TimeDistributed

# Keras' shorter spellings
Convolution1D, Convolution2D, Convolution3D = Conv1D, Conv2D, Conv3D
Convolution1DTranspose, Convolution2DTranspose = Conv1DTranspose, Conv2DTranspose
SeparableConvolution1D, SeparableConvolution2D = SeparableConv1D, SeparableConv2D
MaxPool1D, MaxPool2D, MaxPool3D = MaxPooling1D, MaxPooling2D, MaxPooling3D
AvgPool1D, AvgPool2D, AvgPool3D = AveragePooling1D, AveragePooling2D, AveragePooling3D
GlobalMaxPool1D, GlobalAvgPool1D = GlobalMaxPooling1D, GlobalAveragePooling1D
GlobalMaxPool2D, GlobalAvgPool2D = GlobalMaxPooling2D, GlobalAveragePooling2D
GlobalMaxPool3D, GlobalAvgPool3D = GlobalMaxPooling3D, GlobalAveragePooling3D

if not TYPE_CHECKING:  # which would then take any name for a layer

    def __getattr__(name):
        raise no_attribute(__name__, name)
